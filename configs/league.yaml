# A league of smf, which `make league` serves. The bots here are its house bots.
variants: [smf]
deals: 200
bots: [random, highest, thrifty, sniper, counter, tracker]
league:
  title: Sporadic Missile Fire League
