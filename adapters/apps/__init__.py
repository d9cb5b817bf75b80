"""Web apps that oracle runs itself: `asgi:`, `wsgi:`, and a side with `serve`."""
