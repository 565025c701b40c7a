"""Sends notifications by email and by webhook, through an outbox that retries a failed send."""
