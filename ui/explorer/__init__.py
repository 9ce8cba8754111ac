"""The class explorer: a dock that follows the active result layer."""
