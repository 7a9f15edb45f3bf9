import pytest

from pulse_actors.content.numbers import only_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("299\n", 299),
        ("Now only $1,299.50!", 1299.5),
        ("1.299,50 €", 1299.5),
        ("1\u202f299,50\xa0€", 1299.5),
        ("CHF 1'299.-", 1299),
        ("₹1,23,456", 123456),
        ("1.234.567", 1234567),
        ("1,299", 1299),
        ("1.299", 1.299),
        ("0,125", 0.125),
        ("12,5 kg", 12.5),
        ("It costs 299.", 299),
        ("Rs.299", 299),
        (".5", 0.5),
        ("-3.5 °C", -3.5),
        ("\u2212$4", -4),
        ("Price - 20", 20),
        ("1e-05", 0.00001),
        ("/dev/sda1 is 87% full", 87),
        ("1.2k stars", 1200),
        ("$1.5 million", 1_500_000),
        ("\u20135 °C", -5),
        ("80 m²", 80),
        ("价格\uff12\uff19\uff19元", 299),
    ],
)
def test_a_number_is_read_as_people_write_it(text, number):
    assert only_number(text) == number


@pytest.mark.parametrize(
    "text",
    ["", "sold out", "was 349, now 299", "10-20", "2026-01-05", "09:15", "1.2.3", "v1.2", "1,2,3", "1e999", "1.299 €"],
)
def test_a_text_without_exactly_one_number_has_none(text):
    assert only_number(text) is None
