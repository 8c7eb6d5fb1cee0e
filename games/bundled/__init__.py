"""The bundled games, one to a file, written as a user would write them."""
