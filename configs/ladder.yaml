# An Elo ladder: it spends its deals on the bots that are hardest to tell apart.
format: {use: elo, budget: 600, k_factor: 24}
variants: [smf]
bots: [random, highest, sniper, counter, tracker, thrifty, mcts, nash]
