from arena import Bot, SmfRules, SmfView


class Highest(Bot):
    """Always plays its highest card."""

    games = ("smf",)

    @classmethod
    def plays(cls, rules: SmfRules) -> bool:
        return type(rules).beats is SmfRules.beats  # it counts on the usual order of the cards

    def choose(self, view: SmfView) -> str:
        return view.legal[-1]
