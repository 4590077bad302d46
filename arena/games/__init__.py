"""The rules of games, and how they are shown. They know nothing of bots, processes or files.

`core` is what every game has, `cards` is the layer for card games, and each shipped game is a
file or a folder. `presentation`, `wording` and `check` serve any game, with cards or without.
"""
