def other(player):
    return -player
