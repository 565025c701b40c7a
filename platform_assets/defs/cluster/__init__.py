"""Steps on Celery workers, for a project that sets CELERY_BROKER_URL."""
