"""The made-up texts of the month, but for its mail. A model wrote them and sorted them into important and not.

Each is `headline | summary` or a single line. `fill` puts a word into each pair of braces.
"""

# ruff: noqa: E501

import random
import re


def lines(text: str) -> list[str]:
    return text.strip().splitlines()


def fill(text: str, chance: random.Random) -> str:
    """A slot that is used twice in a text gets the same word both times. `{n}` is a new number each time."""
    words = {name: chance.choice(choices.split(", ")) for name, choices in _WORDS.items()}
    return re.sub(r"\{(\w+)\}", lambda slot: words.get(slot[1]) or str(chance.randint(2, 900)), text)


_WORDS = {
    "role": "analyst, architect, buyer, designer, developer, editor, engineer, manager, planner, researcher, tester, writer",
    "day": "Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday",
    "town": "Ashby, Brayford, Carlow, Dunmore, Eastwick, Fenton, Glenside, Harwell, Kirkby, Linton, Marden, Norley",
    "goods": "boots, headphones, lamps, rucksacks, coffee beans, bedding, garden tools, jackets, keyboards, pans",
    "dish": "lentil soup, mushroom risotto, fish pie, banana bread, ramen, roast squash, flatbreads, apple crumble",
    "topic": "remote work, databases, sleep, city cycling, type systems, houseplants, interest rates, photography",
    "project": "checkout, search, onboarding, reporting, the mobile app, the help centre, the design system",
    "trade": "steel, dairy, software, shipping, retail, tourism, fishing, insurance, housebuilding, aviation",
    "team": "Rovers, United, Athletic, Wanderers, City, Harriers, Albion, Rangers",
}

IMPORTANT_NEWS = lines("""
Grants for heat pumps are doubled | Households can claim twice as much from April, the energy ministry says.
Heat pump sales overtake gas boilers | Installers report a record quarter, led by new homes.
Do heat pumps work in old houses? | A trial in 700 homes finds that most needed no extra insulation.
Heat pump maker recalls 40,000 units | A faulty valve can leak refrigerant, the company warns.
Shortage of heat-pump installers slows rollout | Customers are waiting up to five months for a survey.
New tariff cuts the cost of running a heat pump | Electricity will be half price for six hours a day.
Noise rules for heat pumps are relaxed | Outdoor units may now stand closer to a neighbour's wall.
Giant heat pump will warm 9,000 homes | The plant draws its energy from the river.
Factory brings 600 jobs to Fenton | The site will build heat pumps for the home market from next year.
Ministers delay the ban on gas boilers | Makers of heat pumps say that the decision will hurt investment.
What the cold snap taught us about home heating | Meter data show that heat pumps stayed efficient at minus twelve.
Landlords face new energy standards | Fitting a heat pump will be the cheapest way to comply, a study finds.
Propane is the refrigerant of the future | The newest heat pumps use it to reach higher water temperatures.
School swaps oil for boreholes | A ground-source heat pump has cut its bills by a third.
Air-source systems fall in price | The electric replacement for a boiler now costs a fifth less to fit.
Ground-source heating comes to a whole street | Shared boreholes will serve forty terraced houses.
Boiler upgrade scheme runs out of money | Vouchers for air-to-water units are paused until the spring.
Mini-splits catch on in cold states | Owners say that the ductless units warm their homes for less than oil.
""")

OTHER_NEWS = lines("""
{town} council approves {n} new homes | Work on the site is to begin in the autumn, despite objections.
{town} {team} win in extra time | A late header settled a scrappy match on {day}.
{town} {team} part with their manager | The club has won once in nine games.
Jobs at risk in {trade} | Unions say that {n} posts could go in {town}.
Profits rise across {trade} | Firms report stronger orders, but warn of higher wages.
Regulator opens inquiry into {trade} | It has had {n} complaints since the summer.
Strike in {trade} is called off | Staff in {town} have accepted a new pay offer.
Road near {town} closes for repairs | Drivers face a diversion until {day}.
Rail fares to {town} go up | Passenger groups call the rise unfair.
Floods reach {town} | About {n} properties are without power after heavy rain.
Snow is forecast for {day} | Schools around {town} may close.
Hospital in {town} opens a new ward | It will treat {n} more patients a month.
Police appeal after a burglary in {town} | A van was seen leaving the area on {day} night.
Festival returns to {town} | The organisers expect {n} performers over three days.
What science says about {topic} | A study of {n} people challenges a common belief.
Opinion: we need to talk about {topic} | The debate has been stuck for years, writes our columnist.
The best {goods} of the year | We tested dozens, and these are worth the money.
How to make {dish} | A chef from {town} shares her method.
Library in {town} is saved | Volunteers raised the money in {n} days.
Candidates clash in {town} | Housing and buses dominated the debate on {day}.
Markets slip as {trade} shares fall | Investors are waiting for the central bank's decision.
Start-up in {town} raises new funds | It sells forecasting tools to the {trade} industry.
Rare bird is seen near {town} | Watchers travelled {n} miles for a glimpse.
Wind farm near {town} gets the go-ahead | Its turbines will supply a tenth of the county.
Solar panels go up on {town} town hall | The council expects them to pay for themselves in nine years.
Energy bills to change in April | A typical home in {town} will pay slightly less for gas.
Film shot in {town} wins a prize | Its director thanked the {n} local extras.
Museum in {town} finds a lost painting | It had been in a storeroom for decades.
Prices at the pumps fall in {town} | Petrol is at its cheapest for two years.
Last summer's heat broke records in {town} | Scientists expect such spells to become more common.
""")

KNOWN_ERRORS = lines("""
ERROR http: client closed the connection after {n} ms
ERROR cache: miss for key session:{n}, falling back to the database
ERROR auth: wrong password for user {role}
ERROR mailer: recipient {n} bounced, will not retry
ERROR geo: lookup timed out after {n} ms, using the default region
ERROR http: no route for GET /wp-login.php from client {n}
""")

NEW_ERRORS = lines("""
db: connection pool exhausted
storage: no space left on device
payments: the gateway rejected our API key
db: deadlock detected while updating orders
worker: killed for using too much memory
tls: the certificate of the search service has expired
checkout: KeyError 'currency' in apply_discount
cache: connection refused by the server
auth: signing key could not be loaded
mailer: the relay refused our login
queue: backlog is over its limit, dropping jobs
migrate: column 'tax_rate' does not exist
http: upstream sent an invalid header
export: permission denied on the reports bucket
geo: lookup returned corrupt data
""")

MEETINGS = lines("""
Budget review
Design critique
One-to-one with the {role}
Planning for {project}
Call with the {town} office
Interview with the {role}
Customer demo
Team retrospective
""")

TASKS = lines("""
Send the {role} the notes on {project}
Book a train to {town}
Order {goods}
Find three articles on {topic}
Draft the update on {project}
Compare prices of {goods}
Ask the {role} about {day}
Find a hotel in {town}
""")
