"""Plain Python that capture inlines. After a side exit it runs on, so it suits real values too."""
