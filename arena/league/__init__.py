"""A standing league: members, their versions, who plays whom next, and the site."""
