"""The prompts that the oracle sends, in order, each with what a prefix cache should make of it."""

from typing import NamedTuple

HANDBOOK = """\
You answer questions for the crew of a small island ferry. Keep each answer to one sentence.
The first boat leaves the north quay at dawn, and the last one returns an hour before dark.
Passengers on foot board first, then bicycles, then cars in the order in which they arrived.
Lorries travel only on the midday crossing, and their drivers must book on the day before.
Dogs stay on a lead on the open deck, and may not enter the saloon unless they guide someone.
The purser counts everyone aboard and gives the number to the harbour office by radio.
No crossing starts until the harbour office has read that number back to the purser.
In fog the boat keeps to half speed, sounds its horn, and posts a lookout at the bow.
In a gale the master decides whether to sail, and nobody ashore may overrule that choice.
A cancelled ticket is good for any later crossing, or is refunded at the office on request.
The engineer checks the oil, the pumps and the steering gear before the first departure.
Any fault goes into the green book, with the time, the name of the finder and the remedy.
Fuel is taken on at the south quay in the evening, when no passenger is left on board.
Life jackets are under the benches, and those for children are in the locker by the stairs.
The crew practises a rescue once a week, and launches the small boat once a month.
Lost property is kept in the wheelhouse for a day, and then handed to the harbour office.
The galley sells tea, soup and bread, and closes as soon as the boat passes the lighthouse.
Islanders travel at half fare if they show a card, and pupils travel free during term.
The doctor and the midwife may call out the boat at any hour, and pay nothing for it.
Mail is carried in the locked cage, and only the purser and the postman hold a key.
Sheep and cattle cross on market days, after which the car deck is washed and dried.
At night the boat is tied with four lines, and the ramp is raised and chained in place.
"""
RECIPE = """\
Bakery notes follow, and you help the apprentice to use them.
Feed the starter in the evening with equal weights of rye flour and warm water, and cover it.
In the morning mix it with wheat flour, water and salt, and let the dough rest for an hour.
Fold the dough four times before noon, with wet hands, and keep it away from the draught.
Shape the loaves on a floured board, lay them in baskets, and chill them until the next day.
Heat the oven well, slash each loaf once, and bake with steam until the crust is dark.
Cool the bread on racks before it is wrapped, or the crust will soften in the paper.
"""


class Case(NamedTuple):
    name: str
    expected: str
    messages: list[dict[str, str]]


def chat(system, *turns):
    history = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(turns)]
    return [{"role": "system", "content": system}, *history]


FOG, MAIL = "What do we do in fog?", "Who has a key to the mail?"
EXCHANGE = (MAIL, "The purser and the postman.")

CASES = [
    Case("cold", "miss", chat(HANDBOOK, FOG)),
    Case("identical", "hit", chat(HANDBOOK, FOG)),
    Case("new question", "hit", chat(HANDBOOK, MAIL)),
    Case("appended turn", "hit", chat(HANDBOOK, *EXCHANGE, "When do lorries cross?")),
    Case("long turn appended", "partial", chat(HANDBOOK, *EXCHANGE, RECIPE * 2)),
    Case("earlier reply edited", "partial", chat(HANDBOOK, MAIL, "Nobody knows.", RECIPE * 2)),
    Case("word changed halfway", "partial", chat(HANDBOOK.replace("green book", "yellow book"), FOG)),
    Case("timestamp first", "miss", chat(f"2027-01-04 09:00:00\n{HANDBOOK}", FOG)),
    Case("same timestamp again", "hit", chat(f"2027-01-04 09:00:00\n{HANDBOOK}", MAIL)),
    Case("unrelated prompt", "miss", chat(RECIPE, "When do I feed the starter?")),
    Case("back to an earlier prompt", "hit", chat(HANDBOOK.replace("green book", "yellow book"), FOG)),
    Case("timestamp last", "hit", chat(HANDBOOK.replace("green book", "yellow book"), f"{FOG} It is 09:05.")),
    Case("system prompt as a user turn", "miss", chat("Be brief.", HANDBOOK)),
]
# The model matches text in pieces, so it cannot see how much of a changed piece the server still reads.
INSIDE_FIRST_PIECE = Case("word changed in the first piece", "partial", chat(RECIPE.replace("draught", "window"), FOG))
