"""The model's constants, each with its reason. `python -m benchmarks.learning.tune` searches for better values.

After changing one, raise the number in `encoding_of`, so that stored weights are fitted again.
"""

# The prior.

NO_FIT = -1.0
"""The log-odds of a text with nothing of `about`. They are mild, so that one label can lift its like."""
BEST_FIT = 2.5
"""Those that a perfect fit approaches. Any higher, and a few complaints could not overturn them."""
IN_TITLE = 2.5
"""What a word of `about` counts for in a title. One word of a two-word phrase must be enough there."""
SHORT_TEXT = 40.0
"""The most words of a text in which one mention of a topic is enough. In a longer one it may be an aside."""
CLOSE_IN_MEANING = 0.32
"""The cosine at which a very short text fits `about` by the encoder alone."""
UNREAD_PRIOR = 0.7
"""For a file that has a listed extension, no text, and a name that says nothing: it might be anything."""
LENIENCE = 1.2
"""A score's log-odds less those of being useful. A late wake costs more than a needless one, so the default threshold
stands for a chance of about one in three."""

# How far a weight may be expected to go: the standard deviation of its Gaussian prior.

KIND_SPREAD = 5.0
"""A message or a tick has little but its kind, so that must be able to overturn any prior."""
NAME_SPREAD = 3.0
"""For the words of a name, and for extensions and fields. A few labels on one settle it."""
TEXT_SPREAD = 5.2
"""For all the words of a text together, and for the encoder's vector."""
ORIGIN_SPREAD = 1.0
"""For a sender or a location, and for circumstances. One sender writes both receipts and warnings."""
LSTM_SPREAD = 0.3
"""The LSTM's output varies widely, and luck alone must not give it a say."""

# What a general feature must gain in the log loss for each unit of its weight, before it gets any.

TOLL = 1.0
"""For an extension or a field. It is more than any number of labels on one name can offer."""
CIRCUMSTANCE_TOLL = 2.2
"""It is higher for the time, place and order, since a few labels in a row share all of those by chance."""

# What a label counts for, beside an outcome.

BY_USER = 2.0
"""The user knows best, and speaks seldom."""
IN_PASSING = 0.7
"""An agent may overlook a line of a roundup, and an owner a mail."""
PATIENCE = 20.0
"""The number of idle outcomes at which each counts half. The first few say little, since an agent is often idle."""
BALANCE = 1.2
"""A useful text counts for the ratio of useless to useful ones, to this power. Otherwise rare ones never wake."""
OVERRULED = 0.4
"""What is left of a label for each one, from the third on, in a run that says otherwise of its kind."""
FADING = 600.0
"""The number of later labels at which one counts for a quarter, since interests drift."""

# Sizes.

MEMORY = 1_500
"""How many labels a cluster remembers. With more, a fit would take too long."""
MAX_WORDS = 100
"""How many different words of a text count, from its beginning."""
SMOOTHING = 10.0
"""About how many different texts it takes to tell that a word is in nearly all of them."""
