"""What labels teach about text, and what they must never silence."""

import random

import pytest

from pulse_actors.messages import Traits
from tests.limbic.pupil import THRESHOLD, item, reader
from tests.limbic.texts import ABOUT, LETTERS, PROMOTIONS

MAIL = Traits(
    learn_features=("from", "bulk", "addressed", "known_sender"),
    leanings={"bulk": {"true": -3.0}, "known_sender": {"true": 1.0}},
)
TOPICS = [
    "garden",
    "football",
    "recipe",
    "concert",
    "museum",
    "holiday",
    "puzzle",
    "painting",
    "cycling",
    "camera",
    "novel",
    "theatre",
    "chess",
    "pottery",
    "sailing",
    "knitting",
    "camping",
    "guitar",
    "poetry",
    "cinema",
    "baking",
    "running",
    "fishing",
    "dancing",
    "skiing",
    "yoga",
    "astronomy",
    "origami",
    "karate",
    "surfing",
    "rowing",
    "hiking",
    "climbing",
    "singing",
    "juggling",
    "archery",
    "bowling",
    "fencing",
    "skating",
    "weaving",
]


def mail(sender, title, text, **features):
    location = f"mid:{random.Random(title + text).getrandbits(64):x}.e.d@mail.example"
    return item(title, text, location, **{"from": sender, "bulk": False, "addressed": "to", **features})


def chatter(topic, **features):
    text = f"Hi Sam, here is what is new in {topic} this week. Read our {topic} tips, and tell your friends."
    return mail(f"news@{topic}.example", f"All about {topic}", text, **features)


def test_labels_on_mail_transfer_to_unseen_mail_and_the_factors_name_the_words(pupils):
    pupil = pupils(reader())
    for promotion in PROMOTIONS[:4]:
        pupil.say(item(*promotion), False)
    unseen = pupil.judge(item(*PROMOTIONS[4]))
    assert unseen.score < THRESHOLD
    assert {"'shop' in the text: down", "'sale' in the text: down"} <= set(map(str, unseen.factors))
    assert min(pupil.score(item(*letter)) for letter in LETTERS) >= THRESHOLD
    assert "'unsubscribe' in the text: down" in map(str, pupil.model().lessons(5))


def test_many_complaints_leave_mail_that_is_unlike_them_awake(pupils):
    pupil = pupils(reader())
    for promotion in PROMOTIONS * 12:
        pupil.say(item(*promotion), False)
    assert min(pupil.score(item(*letter)) for letter in LETTERS) >= THRESHOLD


def test_misses_teach_what_about_has_no_word_for(pupils):
    pupil = pupils(reader(ABOUT["bills"]))
    for letter in LETTERS:
        pupil.miss(item(*letter))
    assert pupil.score(item("Budget meeting", "Please review the draft for the client.")) >= THRESHOLD
    assert pupil.score(item(*PROMOTIONS[0])) < THRESHOLD


def test_complaints_overturn_about_for_one_kind_and_leave_the_rest_of_it(pupils):
    pupil = pupils(reader(ABOUT["bills"]))
    advert = "Try our invoice software free for a month. Track receipts and send reminders. Unsubscribe here."
    for title in ("Invoices made easy", "Never chase a payment again", "Your free trial waits", "Smarter invoices"):
        pupil.say(item(title, advert), False)
    assert pupil.score(item("Invoices in one click", advert)) < THRESHOLD
    assert pupil.score(item("Invoice 4411", "Replacing the kitchen tap comes to 166.20, due in 14 days.")) >= THRESHOLD


@pytest.mark.parametrize("shop", ["orders@shop.example", "service@bank.example"])
@pytest.mark.parametrize("earlier", [0, 24])
def test_idle_on_receipts_does_not_hold_back_a_question_from_the_bank(pupils, shop, earlier):
    pupil = pupils(reader(traits=MAIL))
    pupil.say_all([(chatter(topic), number % 4 == 0) for number, topic in enumerate(TOPICS[:earlier])], "outcome")
    thanks = "Hi Sam, thank you for your purchase. We charged {} to your card ending 4412 for the {}."
    pupil.idle(mail(shop, "Your receipt for order 1182", thanks.format("$23.10", "books")))
    pupil.idle(mail(shop, "Receipt for your purchase", thanks.format("$8.00", "batteries")))
    asked = "Hi Sam, we saw a purchase of $912.00 on your card ending 4412. If it wasn't you, call us at once."
    assert pupil.wakes(mail("service@bank.example", "Did you make this purchase?", asked))
    assert not pupil.wakes(mail(shop, "Your receipt for order 1290", thanks.format("$4.50", "pens")))


def test_the_users_own_name_is_no_reason_to_hold_back_a_letter(pupils):
    pupil = pupils(reader(traits=MAIL))
    pupil.idle(mail("a@shoes.example", "Sam, shoes are 40% off", "Hi Sam, shop the sale now."))
    pupil.idle(mail("b@coats.example", "A deal for you, Sam", "Dear Sam, coats are half price."))
    pupil.idle(mail("jo@friend.example", "Hello Sam", "Hi Sam, it was nice to see you."))
    assert pupil.wakes(mail("dr@clinic.example", "Your results", "Dear Sam, please call the practice."))


@pytest.mark.parametrize("others", ["unlabelled", "passed over"])
def test_three_missed_mails_among_forty_do_not_make_every_mail_wake(pupils, others):
    pupil = pupils(reader(ABOUT["bills"], MAIL))
    if others == "passed over":
        pupil.say_all([(chatter(topic), False) for topic in TOPICS[:37]], "line")
    for sender, letter in zip(("ann@work.example", "bo@client.example", "cy@law.example"), LETTERS, strict=True):
        pupil.miss(mail(sender, letter[0], f"Hi Sam, {letter[1]}"))
    assert not pupil.wakes(mail("stars@astro.example", "Your horoscope", "Hi Sam, Mars brings luck this Tuesday."))
    assert not pupil.wakes(chatter(TOPICS[-1]))
    assert pupil.wakes(mail("ann@work.example", "Budget draft", "Hi Sam, can you review this for the client?"))


def test_lessons_are_words_and_senders_and_no_pieces_of_ids(pupils):
    pupil = pupils(reader(traits=MAIL))
    for number, topic in enumerate(TOPICS[:12]):
        pupil.idle(chatter(topic))
        word = "deadline" if number % 2 else "deadlines"
        pupil.miss(mail("ann@work.example", f"The {word} for {TOPICS[-number]}", f"Hi Sam, mind the {word}."))
    lessons = [lesson.phrase for lesson in pupil.model().lessons(10)]
    assert len([phrase for phrase in lessons if "deadline" in phrase]) == 1
    assert "from ann@work.example" in lessons
    assert not [phrase for phrase in lessons if "name" in phrase or "mid:" in phrase or "'sam'" in phrase]


@pytest.mark.parametrize("bulk", [False, True])
def test_a_bill_that_was_named_in_roundups_wakes_the_next_time_and_junk_does_not(pupils, bulk):
    def bill(month, amount):
        text = f"Hi Sam, your electricity statement for {month} is ready. We will collect {amount} on the 14th."
        return mail("noreply@power.example", f"Your {month} statement", text, bulk=bulk)

    pupil = pupils(reader("Letters from school and the doctor", MAIL))
    assert not pupil.wakes(bill("January", "54.10"))
    for day, month in enumerate(["January", "February"][: 1 + bulk]):
        junk = [(chatter(topic, bulk=True), False) for topic in TOPICS[12 * day : 12 * day + 12]]
        pupil.say_all([*junk, (bill(month, "54.10"), True)], "line")
    assert pupil.wakes(bill("March", "61.75"))
    assert not pupil.wakes(chatter(TOPICS[0], bulk=True))
    assert not pupil.wakes(chatter(TOPICS[-1]))


def test_leanings_set_the_prior_and_outweigh_one_word_of_about(pupils):
    plain, bills = pupils(reader(traits=MAIL)), pupils(reader(ABOUT["bills"], MAIL))
    letter, advert = mail("jo@friend.example", *LETTERS[0]), mail("a@shop.example", "Invoices!", "Invoices.", bulk=True)
    assert plain.score(advert) < THRESHOLD <= plain.score(letter)
    assert "bulk is true (down)" in plain.judge(advert).matches[0].reason
    assert bills.score(advert) < bills.score(letter)


def test_what_an_owner_did_teaches_of_senders_and_words_but_not_of_mail_in_general(pupils):
    pupil = pupils(reader(traits=MAIL))
    junk = [(mail(f"x@{topic}.example", topic, f"{topic} {topic}s cheap"), False) for topic in TOPICS]
    pupil.say_all(junk, "behaviour")
    assert pupil.wakes(mail("new@stranger.example", *LETTERS[0]))
    assert not pupil.wakes(mail("x@garden.example", "garden", "cheap garden chairs"))


def test_waking_a_kind_again_lasts_until_the_user_rates_it_useless_and_destroys_nothing(pupils):
    pupil = pupils(reader())
    for promotion in PROMOTIONS:
        pupil.say(item(*promotion), False)
    for thing in ("books", "pens", "lamps"):
        pupil.say(item("Your receipts", f"The receipts for the {thing}."), False)
    receipt, advert = item("A receipt", "Here is the receipt for the chair."), item(*PROMOTIONS[0])
    kind = pupil.judge(receipt).held_back
    assert kind == "'receipts' in the text"

    pupil.wake_again(kind)
    pupil.idle(receipt)
    assert (pupil.score(receipt), pupil.wakes(advert), pupil.training.label_count("main")) == (0.8, False, 9)
    assert str(pupil.judge(receipt).factors[0]) == "you asked to be woken for this kind again: up"
    pupil.say(receipt, False)
    assert (pupil.wakes(receipt), pupil.training.woken_kinds("main")) == (False, {})
