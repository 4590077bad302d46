bots:
- highest
deals: 2
league:
  aliases: true
  deadline: 2031-05-17 18:00+02:00
  title: Stored league
variants:
- game: smf
  name: smf
  rules:
    at_limit: most_cards
    max_rounds: 12
- game: starr
  name: starr
  rules:
    at_limit: most_cards
    max_rounds: 12
