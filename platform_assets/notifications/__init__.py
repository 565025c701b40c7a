"""Telling people: by email and by webhook, through an outbox that outlives a failed send."""
