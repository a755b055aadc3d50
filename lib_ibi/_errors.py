class Rejected(ValueError):
    """A key, an identity or a message was refused. The text never holds a secret."""
