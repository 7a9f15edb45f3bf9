"""What `about` makes of a text on day one, by its words alone."""

from dataclasses import replace

import pytest
from pydantic import ValidationError

from pulse_actors.content.words import spans_of
from pulse_actors.messages import file_event, tick_event
from tests.limbic.pupil import MONDAY, THRESHOLD, cluster, item, module, reader
from tests.limbic.texts import ABOUT, DOCUMENTS, JUNK

BILLS = ABOUT["bills"]


def file(name, text=None, delta_type="created"):
    return replace(file_event(f"/in/{name}", delta_type, 1000, MONDAY), title=name, text=text)


def agents(encoder=None, **files):
    watching = {"watch_directories": ["/in"], **files}
    return cluster(*(module(name, about, filesystem=watching) for name, about in ABOUT.items()), encoder=encoder)


def winners(pupil, event):
    score = pupil.judge(event)
    return [match.module_id for match in score.matches] if score.score >= THRESHOLD else []


def test_three_agents_on_one_folder_each_get_their_own_and_no_junk(pupils):
    pupil = pupils(agents())
    assert [winners(pupil, file("scan_0042.pdf", text)) for _, text in DOCUMENTS] == [[name] for name, _ in DOCUMENTS]
    assert [winners(pupil, file("scan_0043.pdf", text)) for text in JUNK] == [[]] * len(JUNK)


@pytest.mark.parametrize(
    ("about", "fitting", "other"),
    [
        (BILLS, "Your invoice for March", "Lunch on Friday?"),
        (BILLS, "PAYMENT OVERDUE", "We received your photos and the report"),
        ("Database errors", "2026-01-05 10:11:12 ERROR [pool] lost the database", "INFO user 12 logged in"),
        ("Shipping, ports and tankers", "Strike closes the port", "Annual report on export support"),
        ("Rechnungen und Mahnungen", "Ihre Stromrechnung für März", "Grüße aus den Bergen und vom See"),
        ("Factures et reçus", "Votre RECU no 12", "Les photos et le menu de la fête"),
        ("Facturas y recibos", "Su factura de marzo", "Fotos de la boda y el viaje"),
        ("Faktury i rachunki", "Przesyłam fakturę za marzec", "Zdjęcia z wakacji i plan"),
        ("Faturalar ve makbuzlar", "Mart ayı faturanız hazır", "Tatil fotoğrafları ve menü"),  # noqa: RUF001
        ("Счета и квитанции", "Ваш счёт за март", "Фотографии из отпуска и рецепты"),
        ("الفواتير والإيصالات", "إيصال الدفع لشهر مارس", "صور من العطلة في الجبل"),
        ("बिल और रसीदें", "आपकी रसीद तैयार है", "छुट्टियों की तस्वीरें और गाने"),
        ("发票、收据和付款提醒", "您三月份的电子发票已经开具", "周末和朋友去爬山的照片"),
        ("請求書と領収書", "三月分の請求書をお送りします", "週末の旅行の写真について"),
        ("청구서와 영수증", "3월 청구서가 도착했습니다", "주말 여행 사진입니다"),
        ("ใบแจ้งหนี้และใบเสร็จ", "ส่งใบแจ้งหนี้เดือนมีนาคมมาให้แล้ว", "รูปถ่ายจากการไปเที่ยวทะเลและภูเขา"),
        ("Taxes", "Your tax return", "Your taxi is here"),
        ("Notes", "A note for you", "This is not spam"),
        ("Cars", "Car for sale", "Take care"),
        ("Planes", "Plane delayed", "Planet found"),
        ("Intern", "Our new interns", "The internet is down"),
        ("Fatture", "La fattura di marzo", "Le foto della festa"),
        ("Laskut", "Lasku 12", "Kuvia lomalta"),
        ("חשבוניות וספרים", "הנה חשבוניות חדשות", "תמונות מהחופשה"),
        ("猫", "我家的猫生病了", "我家的狗生病了"),
    ],
)
@pytest.mark.parametrize("part", ["title", "text"])
def test_a_short_text_in_any_language(pupils, about, fitting, other, part):
    pupil = pupils(reader(about))
    assert pupil.score(item(**{part: other})) < THRESHOLD <= pupil.score(item(**{part: fitting}))


@pytest.mark.parametrize(
    ("language", "about", "fitting"),
    [("german", "Häuser", "Haus zu verkaufen"), ("french", "Chevaux", "Le cheval"), ("spanish", "Viajes", "Viajar")],
)
def test_a_language_that_is_set_finds_more_forms(pupils, language, about, fitting):
    assert pupils(reader(about)).score(item(fitting)) < THRESHOLD
    assert pupils(reader(about, language=language)).wakes(item(fitting))


def test_about_moves_the_prior_and_leaves_the_relevance(pupils):
    (match,) = pupils(reader(BILLS)).judge(item("Lunch?")).matches
    assert (match.relevance, match.prior < THRESHOLD) == ("relevant", True)


def test_the_words_that_counted_can_be_found_in_the_text():
    text = "Two Invoices, a taxi, myInvoice and 电子发票 for the tax"
    marked = [text[start:end] for start, end in spans_of(text, ["invoice", "taxes", "发票"])]
    assert marked == ["Invoices", "Invoice", "发票", "tax"]


def test_a_stream_of_nothing_but_invoices_goes_on_waking(pupils):
    pupil = pupils(reader(BILLS))
    scores = pupil.model().score([pupil.see(item(f"Invoice {number}", "Thank you.")) for number in range(300)])
    assert scores[-1].score == scores[0].score >= THRESHOLD


def test_the_reason_says_why(pupils):
    pupil = pupils(reader(BILLS))
    events = item("Invoice 7", "Payment is due."), item("Lunch?"), item("Notes", "We talked. " * 60 + "Payment too.")
    assert [pupil.judge(event).matches[0].reason for event in events] == [
        "it fits `about`: it has 'invoices', 'payment'",
        "it has none of the words of `about`",
        "it doesn't fit `about` well enough: it has only 'payment'",
    ]


def test_a_file_that_was_not_read_is_judged_by_its_name(pupils):
    pupil = pupils(agents())
    assert winners(pupil, file("HotelBooking_2026.pdf")) == ["travel"]
    assert winners(pupil, file("IMG_2231.jpg")) == []
    assert pupil.judge(file("invoice7.pdf")).matches[0].reason.startswith("no text was read, and its name fits")


def test_an_unread_file_with_a_listed_extension_is_not_lost_for_a_name_that_says_nothing(pupils):
    pupil = pupils(agents(relevant_extensions=[".pdf"]))
    assert winners(pupil, file("scan_0042.pdf")) == list(ABOUT)
    assert winners(pupil, file("invoice.pdf")) == ["bills"]


def test_the_fingerprint_still_has_its_say(pupils):
    pupil, text = pupils(agents(relevant_extensions=[".pdf"], irrelevant_extensions=[".bak"])), DOCUMENTS[0][1]
    assert pupil.score(file("invoice.bak", text)) == pupil.score(file("invoice.pdf", text, "deleted")) == 0.02
    unlisted = pupil.judge(file("invoice.txt", text))
    assert pupil.score(file("notes.txt", JUNK[0])) < unlisted.score < THRESHOLD
    assert unlisted.matches[0].reason.startswith("its extension is not listed; it fits")


def test_an_event_that_has_no_text_keeps_the_fingerprints_score(pupils):
    pupil = pupils(cluster(module("m", BILLS, custom={"sources": ["items"]}, time={})))
    assert [pupil.score(item()), pupil.score(tick_event(MONDAY, pupil.cluster.zone, 0))] == [0.8, 0.02]


def test_a_module_that_fits_comes_before_one_that_takes_everything(pupils):
    watching = {"custom": {"sources": ["items"]}}
    pupil = pupils(cluster(module("rest", **watching), module("bills", BILLS, **watching)))
    assert winners(pupil, item("Payment")) == ["bills"]
    assert winners(pupil, item("Lunch?")) == ["rest"]


@pytest.mark.parametrize("about", ["", "  ", "anything", "42 + 7", "word " * 300])
def test_an_about_that_names_no_topic_or_is_too_long_is_refused(about):
    with pytest.raises(ValidationError, match=r"names no topic|at most 1000"):
        reader(about)
