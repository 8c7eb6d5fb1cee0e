"""A stand-in for the root of a repository in the style of alpha-zero-general."""


class Game:
    pass
