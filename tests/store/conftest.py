from tests.store.server import cache, serve, server  # noqa: F401
