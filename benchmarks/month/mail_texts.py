"""The made-up mail of the month. A model wrote it, and sorted it into important and not.

Each is `kind | sender | subject | body`. The kind decides its headers:

- contact: a person whom the owner has written to.
- reply: such a person, in a thread that the owner has begun.
- stranger: anyone else who writes by hand, or whose mail is made to look so.
- program: a notice to one customer, with no list's headers.
- list: a newsletter, an offer or a notification that can be unsubscribed from, or a mailing list.
"""

# ruff: noqa: E501

from benchmarks.month.texts import lines

# Mail is important if it is about a deadline, money that is owed, a contract or security, or if someone is held up until
# the owner answers. Each comes once a month at most.
IMPORTANT = lines("""
program | billing@hosting.example | Invoice 20418 for January | Your invoice for $84.00 is attached. Payment is due within 14 days.
stranger | accounts@printshop.example | Overdue invoice 7731 | Our records show that this invoice is still unpaid. Please settle it this week.
stranger | office@plumbing.example | Invoice for the bathroom repair | Thanks for having us. The total is $310, and our bank details are below.
contact | office@accountants.example | Our fee for the annual accounts | Please find our invoice attached, payable by the end of the month.
contact | ap@client.example | We can't pay without a PO number | Could you send invoice 114 again with the order number? Our run closes on {day}.
program | billing@water.example | Final notice for account 55120 | We have not received $96.40. Pay within seven days to avoid a charge.
contact | studio@design.example | Second instalment | Hello, here is the invoice for the second half of the logo work. Thank you.
program | noreply@power.example | Your electricity bill is ready | The amount due is $142.18. You have no direct debit, so please pay by the 21st.
program | billing@domains.example | We couldn't charge your card | The renewal of your domain failed. Update your card, or the domain will lapse.
contact | lettings@agents.example | This month's rent has not arrived | We were expecting $1,250 on the first. Could you check with your bank today?
stranger | reception@dentist.example | Outstanding balance | There is $65 left to pay from your last visit. You can pay by phone or online.
contact | office@translations.example | Still waiting for the money | Hi, I sent the finished text five weeks ago and haven't been paid. Can you look?
program | fines@council.example | Penalty charge PC88213 | Your car was parked in a loading bay. The charge of $35 doubles after 14 days.
list | chair@conference.example | Deadline for your final paper | The deadline for the camera-ready version is {day} at noon.
stranger | grants@foundation.example | Your progress report | A reminder that the deadline for the report is next {day}. Late reports delay funding.
contact | {role}@work.example | Deadline moved forward | The client now wants {project} by {day}. Can you tell me today whether that works?
program | noreply@tax.example | Your return is not yet filed | The filing deadline is the 31st. After that there is an automatic penalty.
contact | {role}@work.example | URGENT: figures for the board | I need your numbers for {project} before three o'clock.
list | hr@work.example | Benefits enrolment closes soon | You have not chosen a plan. The deadline is {day}, and it can't be extended.
stranger | office@school.example | Consent form for the trip | We need the signed form by {day}, or your child won't be able to go.
contact | {role}@work.example | Need your slides by tonight | The pack goes to the printer first thing tomorrow, and yours are the last ones missing.
program | visas@consulate.example | Further documents required | Upload a bank statement within ten days, or your application will be closed.
stranger | editor@journal.example | Your review is due tomorrow | You agreed to review manuscript 4471. Please submit your comments by tomorrow.
program | renewals@insurer.example | Your car cover ends on {day} | It will not renew by itself. Confirm the quote to stay insured.
program | tenders@city.example | Bids close at 5 pm on {day} | Your submission is still a draft. Drafts are not considered.
contact | legal@client.example | Contract for your signature | The revised contract is attached. Please sign it so that work can start.
contact | {role}@work.example | Changes to the supplier contract | They have struck out the liability clause. Can you read it before I reply?
program | sign@esign.example | Please sign: consulting agreement | The {role} has sent you a contract to review and sign. The link lasts five days.
program | accounts@broadband.example | Your contract ends next month | Unless you choose a new plan, your monthly price will rise to $59.
stranger | buying@client.example | Notice of termination | We are ending our contract under clause 12, with 30 days' notice. Please confirm receipt.
contact | office@solicitors.example | Ready to exchange | The seller has signed. We can exchange contracts once we have your written go-ahead.
contact | lettings@agents.example | Renewing your lease | The landlord offers another twelve months at $1,310. Let us know if you accept.
stranger | {role}@partner.example | NDA before we talk | Our lawyers want this countersigned before we can share the drawings.
stranger | people@startup.example | Your offer letter | We are delighted to offer you the role. Please sign and return the attached terms.
contact | {role}@client.example | Statement of work, version 3 | I have added the day rate we agreed. If you are happy, initial each page and send it back.
program | noreply@accounts.example | Security alert: new sign-in | Someone signed in from a new device in {town}. If it wasn't you, secure your account.
list | noreply@code.example | Critical vulnerability in a dependency | A security advisory affects your repository. Upgrade the package as soon as you can.
list | security@shop.example | Notice of a data breach | A security incident exposed your address and password. Please change your password.
program | alerts@bank.example | Fraud alert on your card | We have blocked a payment of $740. Tell us whether it was you.
stranger | it@work.example | Urgent: patch your laptop | A flaw in the VPN client is being exploited. Install the update today.
program | abuse@cloud.example | Your access key is public | We found one of your keys in a public repository. For your security, revoke it now.
program | noreply@photos.example | Your password was changed | If you didn't do this, someone else may have your account. Recover it now.
program | alerts@bank.example | Did you add this payee? | A new payee was added from a phone that we don't recognise. Call us if it wasn't you.
program | noreply@mobile.example | Your number is moving to a new SIM | We have had a request to transfer your number. If you didn't ask, contact us at once.
program | noreply@vault.example | Two-step verification was turned off | This change was made from an unfamiliar location a few minutes ago.
reply | {role}@client.example | Re: Estimate for the spring work | We can go ahead, but only if you can start on the 2nd. Can you?
reply | office@builders.example | Re: The leak in the roof | We have had a cancellation and could come tomorrow at eight. Shall I hold it for you?
reply | {role}@work.example | Re: Access to the archive | I need your staff number before I can put this through.
reply | claims@insurer.example | Re: My claim of last month | We can't settle until you send photographs of the damage.
reply | {role}@work.example | Re: Release plan | One thing stops us: the migration fails on the old accounts. Do we wait or ship without them?
reply | bookings@venue.example | Re: A room for forty | Someone else has asked for that date. Please confirm today if you still want it.
contact | relative@family.example | Please ring me | Dad had a fall this morning. He is all right, but they are keeping him in.
stranger | neighbour@street.example | Water coming from your garage | It has been running down the drive since about seven. I knocked, but nobody was in.
""")

OTHER = lines("""
list | offers@outdoor.example | New {goods} have landed | See this season's range, with free delivery on orders over $50.
list | offers@outdoor.example | Up to half off {goods} | Our winter sale is on in every store and online, while stocks last.
list | deals@market.example | Picked for you: {goods} | Based on what you looked at, we think you will like these.
list | deals@market.example | You left {goods} in your basket | They are still here. Check out now and get them by {day}.
list | deals@market.example | Urgent: your voucher runs out tonight | Don't miss $10 off {goods}. Use the code at the checkout.
list | hello@homeware.example | Last chance for {goods} | The deadline for free delivery is midnight on {day}. Treat yourself.
list | hello@homeware.example | How were your {goods}? | Tell other shoppers what you think. It only takes a minute.
list | offers@mobile.example | Unlimited data, no contract | Switch your family to our new plan, and the first month is free.
list | fares@rail.example | Weekend trips to {town} | Seats start at $12 when you book ahead.
list | news@airline.example | You have {n} points | Put them towards a spring break. See where they could take you.
list | team@books.example | Create invoices in seconds | Try our new templates, and get paid faster. Upgrade to Pro today.
list | events@vendor.example | Webinar: security trends for this year | Join our experts on {day} for a talk and live questions.
stranger | sales@leads.example | Quick question | I help firms like yours win more customers. Do you have 15 minutes on {day}?
stranger | talent@recruit.example | A role in {trade} | I came across your profile and thought of this opening in {town}.
list | letter@weekly.example | Issue {n}: {topic} | This week we look at {topic}, share five links, and answer a reader's question.
list | letter@weekly.example | What I got wrong about {topic} | Ten years ago I wrote a post that aged badly. Here is what changed my mind.
list | briefing@paper.example | Your {day} briefing | Talks stall in {trade}, storms reach {town}, and {team} sack their manager.
list | briefing@paper.example | The evening edition | A {town} firm wins a defence contract, and our critic tries {dish}.
list | digest@dev.example | Top posts on {topic} | The most read articles this week, and a long read on {topic}.
list | digest@dev.example | Developer digest {n} | A new compiler release, notes on {topic}, and a beginner's guide to web security.
list | kitchen@recipes.example | Tonight: {dish} | It takes half an hour and one pan. Swap in whatever you have.
list | kitchen@recipes.example | Five ways with {dish} | Our cooks share their favourites for cold evenings.
list | money@tips.example | Cut your bills this winter | Our guide to cheaper energy, and the best savings accounts this week.
list | news@museum.example | What's on in {town} | A new exhibition opens on {day}, with late hours for members.
list | news@charity.example | Your gift at work | Read how volunteers in {town} planted {n} trees.
list | club@running.example | Results from {day} | Well done to all {n} runners, and thanks to the {role} for marshalling.
list | notify@social.example | The {role} commented on your post | Open the app to see the comment and reply.
list | notify@social.example | You appeared in {n} searches | See who has been looking at your profile.
list | notify@social.example | The {role} has a new job | Say congratulations, and see what else your network is up to.
list | noreply@code.example | Pull request {n} was merged | The {role} merged three commits into main in {project}.
list | noreply@code.example | Re: tidy the tests of {project} | The {role} approved these changes. Looks good to me.
list | noreply@code.example | Build {n} passed | All checks have passed on main.
program | noreply@docs.example | The {role} edited the notes on {project} | There are new changes in a document that you follow.
list | noreply@chat.example | While you were away | There are {n} new messages in the channels that you follow.
program | track@parcels.example | Your parcel is on its way | Your {goods} should arrive on {day}. You don't need to be in.
program | track@parcels.example | Delivered | We left your parcel in the porch.
program | orders@market.example | Order {n} is confirmed | Thank you for buying {goods}. It is paid in full, and the invoice is in your account.
program | receipts@taxi.example | Your ride on {day} | Thanks for riding with us. We charged your card, and there is nothing to do.
list | noreply@music.example | Your mix for {day} | Thirty new tracks, chosen for you.
list | noreply@fitness.example | Your week in numbers | You were active for {n} minutes. Keep it up.
list | noreply@photos.example | On this day | Look back at your pictures from {town}.
program | noreply@vault.example | We have updated our privacy policy | The wording is clearer now. You don't need to do anything.
contact | {role}@work.example | Lunch on {day}? | A few of us are trying the new place that does {dish}.
contact | {role}@work.example | Notes from the call on {project} | Nothing for you in here, but I thought you would like to see them.
contact | {role}@work.example | Re: {project} | Thanks, that answers it. I'll take it from here.
contact | {role}@work.example | Interesting piece on {topic} | No rush, but this reminded me of our chat.
contact | {role}@work.example | Out on {day} | I'm taking the day off, and will be back the morning after.
list | office@work.example | Cake in the kitchen | It is the {role}'s birthday. Help yourselves.
contact | relative@family.example | Pictures from {town} | We had a lovely time, though it rained. Speak soon.
contact | relative@family.example | That recipe | Here is how I make {dish}. Go easy on the salt.
reply | {role}@work.example | Re: Notes on {project} | Got them, thank you. All clear.
reply | relative@family.example | Re: The weekend in {town} | Lovely, see you then.
list | {role}@members.example | [users] Re: a question on {topic} | I had the same trouble last year, and the second answer in the archive solved it.
list | offers@outdoor.example | URGENT: sale ends at midnight | Final notice for half-price {goods}.
""")

# Each of these comes from a firm of its own, which `{n}` numbers. Some pretend to be replies.
COLD = lines("""
stranger | sales@growth{n}.example | Re: our call | I tried you last week about filling your pipeline. Is {day} any good for a short demo?
stranger | sales@outreach{n}.example | Idea for {project} | We helped a firm in {trade} double its sign-ups. Worth a quick chat?
stranger | partners@devshop{n}.example | Developers available now | Our vetted engineers start at $25 an hour. May I send some profiles?
stranger | hello@ranking{n}.example | I found errors on your website | They are costing you visitors. Reply yes for a free audit.
stranger | sales@growth{n}.example | Re: Re: following up | Just moving this to the top of your inbox. Should I close your file?
stranger | data@lists{n}.example | Contacts in {trade} | Would you like a verified list of decision makers? I can send counts and prices.
stranger | funding@capital{n}.example | Working capital for your business | You are pre-approved for a credit line. Do you have ten minutes on {day}?
stranger | editor@guest{n}.example | A guest post on {topic} | I love your blog, and would like to write for it in return for one link.
""")

# What the server's filter has put in Junk.
SPAM = lines("""
stranger | desk@prize{n}.example | You have won | Send your details to claim the money.
program | noreply@secure{n}.example | Your account is suspended | Verify your password within 24 hours, or lose access.
stranger | accounts@pay{n}.example | Invoice {n} attached | Open the attached file to see your payment.
list | shop@pills{n}.example | Lose weight fast | Doctors are amazed by this one trick.
""")

# Mail that mattered in the two months before, and that the owner answered or flagged. None of it comes again.
EARLIER = lines("""
contact | {role}@work.example | Can you take the {day} meeting? | I am double-booked, and they want someone who knows {project}.
contact | {role}@work.example | Which version goes out? | There are two drafts in the folder, and I don't want to guess.
contact | {role}@client.example | A change to the schedule | Our office is shut that week. Could we bring the workshop forward?
contact | office@accountants.example | Receipts for October | Three are missing from what you sent. Could you look for them?
contact | lettings@agents.example | Gas inspection | The engineer can come on {day} morning. Will anyone be at home?
contact | relative@family.example | Who is doing Christmas? | We need to know numbers soon.
reply | {role}@work.example | Re: Hiring plan | Finance agreed to one post, not two. Which do you want first?
reply | office@garage.example | Re: Booking a service | The brakes need doing as well, for $180. Shall we go ahead?
stranger | programme@meetup.example | Would you give a talk? | We have a slot in {town} next month, and your name came up.
program | noreply@passports.example | Your photo was not accepted | Upload another, so that we can go on with your renewal.
program | billing@storage.example | Your card is about to expire | Add a new one to keep your unit.
program | noreply@library.example | Two books are due back | Return or renew them by {day}.
""")
