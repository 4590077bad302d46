# Connect Four, a game with a board and no cards.
plugins: [../docs/examples/connect_four.py]
deals: 10
variants: [connect-four]
bots:
  - random
  - ../docs/examples/connect-four-bots/middle.py
  - ../docs/examples/connect-four-bots/careful.py
  - ../docs/examples/connect-four-bots/playouts.py
