# The repeated prisoner's dilemma, in which the most points win. Then try `noise: 0.05`.
plugins: [../docs/examples/dilemma.py]
deals: 10
variants:
  - {game: dilemma, rules: {noise: 0}}
bots:
  - random
  - ../docs/examples/dilemma-bots/alternator.py
  - ../docs/examples/dilemma-bots/cooperator.py
  - ../docs/examples/dilemma-bots/defector.py
  - ../docs/examples/dilemma-bots/grudger.py
  - ../docs/examples/dilemma-bots/pavlov.py
  - ../docs/examples/dilemma-bots/tit-for-tat.py
  - ../docs/examples/dilemma-bots/tit-for-two-tats.py
