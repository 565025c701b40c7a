"""The Migrations pages and their API. They read what runs have stored, and leave all checking to `validate`."""
