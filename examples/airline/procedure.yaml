# The rules of the airline policy in τ-bench (Sierra, MIT licence), restated. The tools are the agent's own, so there
# is no server here: hold past conversations against it with `pawl replay`, or attach an agent with `pawl start`.
#
# Guards see calls and results, and not what the customer says. So these are left to the agent: getting a "yes" before
# each change, and whether the reason for a cancellation is one that insurance covers.
pawl: 1
name: airline
description: A customer-service conversation, held to an airline's rules on booking, changes, cancelling and refunds
instructions: >-
  You serve one airline customer. Get their user id first. Before any change, say what you will do and wait for a yes.
  Turn down what the rules forbid, and hand over to a person only what your tools can't do.
params: { now: "2024-05-15T15:00:00" }

let:
  # Each lookup and each change returns the reservation, so the latest of those results is how it stands.
  seen: >-
    calls.get_reservation_details + calls.book_reservation + calls.update_reservation_flights
    + calls.update_reservation_baggages + calls.update_reservation_passengers
  versions: seen.filter(call, call.result.reservation_id == args.reservation_id)
  booking: last(versions.filter(call, call.seq == max(versions.map(other, other.seq)))).result
  # The result of a change of cabin may still show the old one.
  changes: calls.update_reservation_flights.filter(call, call.args.reservation_id == args.reservation_id)
  cabin: "size(changes) > 0 ? last(changes).args.cabin : booking.cabin"
  tier: 'has(got.get_user_details) ? got.get_user_details.membership : "regular"'
  free_bags: >-
    {"regular": {"basic_economy": 0, "economy": 1, "business": 2},
     "silver": {"basic_economy": 1, "economy": 2, "business": 3},
     "gold": {"basic_economy": 2, "economy": 3, "business": 3}}[tier]
  paid_on_booking: max(0, args.total_baggages - free_bags[args.cabin] * size(args.passengers))
  paid_on_change: max(0, args.total_baggages - free_bags[cabin] * size(booking.passengers))
  payments: args.payment_methods.map(payment, payment.payment_id)
  same_flights: >-
    args.flights.map(leg, leg.flight_number + leg.date).sort() == booking.flights.map(leg, leg.flight_number + leg.date).sort()
  known_flights: >-
    (seen.map(call, call.result.flights) + calls.search_direct_flight.map(call, call.result)
    + calls.search_onestop_flight.map(call, call.result.flatten())).flatten()
  legs: args.flights.map(leg, known_flights.filter(flight, flight.flight_number == leg.flight_number))
  deserving: >-
    seen.map(call, call.result).filter(trip, tier != "regular" || trip.insurance == "yes" || trip.cabin == "business")
  altered: (calls.update_reservation_flights + calls.cancel_reservation).map(call, call.args.reservation_id)

tools:
  "*":
    error: type(result) == string && result.startsWith("Error")

  book_reservation:
    once: [args.user_id, args.flights, args.passengers]
    require:
      - { called: [get_user_details], same: [user_id], message: Look up the customer's profile before you book. }
      - that: size(args.passengers) <= 5
        message: One reservation holds five passengers at most.
      - that: payments.all(id, id in got.get_user_details.payment_methods)
        message: Pay only with methods that are in the customer's profile.
      - that: >-
          count(payments.map(id, id.startsWith("certificate"))) <= 1 && count(payments.map(id, id.startsWith("credit_card"))) <= 1
          && count(payments.map(id, id.startsWith("gift_card"))) <= 3
        message: One reservation takes up to one certificate, one credit card and three gift cards.
      - that: args.nonfree_baggages == paid_on_booking
        message: For a {{tier}} member in {{args.cabin}}, {{paid_on_booking}} of these bags are paid for.

  "update_reservation_*":
    require:
      - { that: size(versions) > 0, message: Look up the reservation before you change it. }

  update_reservation_flights:
    require:
      - that: same_flights || cabin != "basic_economy"
        message: The flights of a basic economy reservation can't be changed. Only its cabin can.
      - that: >-
          legs[0][0].origin == booking.origin && legs.exists(leg, leg[0].destination == booking.destination)
          && last(legs)[0].destination == (booking.flight_type == "round_trip" ? booking.origin : booking.destination)
        if: "!same_flights && legs.all(leg, size(leg) > 0)"
        message: The new flights must keep the trip's origin, destination and type.
      - that: args.payment_id.startsWith("gift_card") || args.payment_id.startsWith("credit_card")
        if: "!same_flights"
        message: A change of flights is paid or refunded through one gift card or credit card.

  update_reservation_baggages:
    require:
      - that: args.total_baggages >= booking.total_baggages
        message: Bags can be added, and not taken away.
      # Bags that the reservation already has stay as they were charged.
      - that: args.nonfree_baggages >= min(paid_on_change, booking.nonfree_baggages + args.total_baggages - booking.total_baggages)
        message: That is more free bags than a {{tier}} member gets in {{cabin}}. The profile shows the membership.
      - that: args.nonfree_baggages <= max(paid_on_change, booking.nonfree_baggages)
        message: That charges for bags which are free for a {{tier}} member in {{cabin}}.

  update_reservation_passengers:
    require:
      - that: size(args.passengers) == size(booking.passengers)
        message: Passengers can be replaced, but their number can't change.

  cancel_reservation:
    once: [args.reservation_id]
    require:
      - { that: size(versions) > 0, message: Look up the reservation before you cancel it. }
      - that: booking.flights.all(leg, leg.date >= params.now.substring(0, 10))
        message: Part of this trip has been flown. Hand the customer over to a person.
      - that: >-
          timestamp(params.now) - timestamp(booking.created_at) <= duration("24h") || cabin == "business" || booking.insurance == "yes"
          || booking.flights.exists(leg, has(leg.status) && leg.status == "cancelled")
        message: >-
          Past 24 hours from booking, only a business or insured trip can be cancelled, or one that the airline called
          off. If the customer says that it did and no result shows it, hand over to a person.

  send_certificate:
    once: [args.user_id, "deserving.map(trip, trip.reservation_id).distinct().sort()"]
    require:
      - that: size(deserving) > 0
        message: >-
          Compensation is for silver and gold members, insured trips and business class. Look up the profile and the
          reservation, and offer none if they show none of these.
      - that: >-
          deserving.exists(trip, args.amount == 100 * size(trip.passengers)
          || args.amount == 50 * size(trip.passengers) && trip.reservation_id in altered)
        message: >-
          A cancelled flight earns $100 a passenger. A delayed one earns $50 a passenger, and only once the reservation
          has been changed or cancelled.

states:
  serve:
    do: Help the customer.
    allow:
      - get_user_details
      - get_reservation_details
      - list_all_airports
      - "search_*"
      - calculate
      - think
      - book_reservation
      - "update_reservation_*"
      - cancel_reservation
      - send_certificate
      - transfer_to_human_agents
    may_stop: done
    next: [{ to: handed_over, require: [{ called: [transfer_to_human_agents] }] }]
  handed_over: { end: done }
