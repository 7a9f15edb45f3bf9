"""Words that say nothing of what a text is about, in lower case and without accents.

One list serves every language, so it leaves out words that mean something in another, such as "war" and "car".
"""

_BY_LANGUAGE = {
    "English": """about above after again against all also am an and any anything are as at be because been before
        being below between both but by can concerning could did do does doing during each eg else especially etc
        even ever every everything few for from further had has have having he her here hers him his how ie if in
        including into is it its just like ll me might more most much must my nor now of on once only onto or
        other our ours over own per re regarding related relating same shall she should so some something such than
        that the their them then there these they thing things this those through to too under until upon us ve very
        via was we were what when where whether which while who whom whose why will with within without would you
        your yours""",
    "German": """aber alle alles als auch auf aus bei beim bis das dass dem den der des die diese dieser dieses durch
        ein eine einem einen einer eines er es fur haben ich ihr ihre ihren im ist mein meine meinen meiner mit nach
        noch oder sein sich sie sind sowie uber um und uns unser unsere vom von vor werden wie wir wird wurde
        zu zum zur""",
    "French": """au aux avec ce ces cet cette chez dans de des du elle en est et il ils je la le les leur ma mes mon
        nos notre nous ont ou par pour qu que qui sa se ses sont sur tous tout toutes un une vos votre vous""",
    "Spanish": "al como con del el entre esta este las lo los mi mis para pero por sobre su sus todo todos una unos",
    "Portuguese": "ao aos com da das dos em meu meus minha minhas na nas os pela pelo sao seu sua uma",
    "Italian": "agli ai alla che degli dei della delle dello di ed gli mie miei nel nella si sono sul sulla uno",
    "Dutch": "aan bij dat deze dit een het ik met mijn naar om ook op te uit uw van voor wordt zijn",
    "Nordic": "af att av det eller er ett fra fran har ja jag jeg med och og pa som tai til till",
    "Polish and Czech": "dla jak jako jest lub moje nebo od oraz po przez sie za ze",
    "Turkish": "bir bu hakkında icin ile veya",  # noqa: RUF001
    "Indonesian": "atau dan dari dengan ini itu ke tentang untuk yang",
    "Russian and Ukrainian": """або без был была было во все вы да для до его если же за из или их как ко мне мои мы на
        но об он она они от по при про со та так то что це що это""",  # noqa: RUF001
    "Greek": "απο για και με να σε στο τα τη την της το του των",  # noqa: RUF001
    "Arabic and Hebrew": "او الى التي الذي عن على في مع من هذا هذه או את עם על של",
    "Hindi": "और का कि की के को ने पर में यह या से है हैं",
    "dates in logs": "jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri",
}

NEGATIONS = frozenset(("no", "not", "nicht", "ne", "pas", "nao", "non", "niet", "ikke", "inte", "nie", "не"))
"""They name no topic either, but they tell "the backup ran" from "the backup did not run", so a text keeps them."""
STOP_WORDS = frozenset(word for listed in _BY_LANGUAGE.values() for word in listed.split())
ENGLISH = frozenset(_BY_LANGUAGE["English"].split())
