# The customer, the flights and the ids are made up.
define:
  - &profile
    call: get_user_details
    args: { user_id: u1 }
    result: { membership: silver, payment_methods: { credit_card_1: {}, certificate_1: {}, certificate_2: {} } }
  - &trip
    reservation_id: AB1
    origin: BOS
    destination: SEA
    flight_type: one_way
    cabin: economy
    flights: [{ flight_number: F1, date: "2024-05-20", origin: BOS, destination: SEA }]
    passengers: [{ first_name: A }]
    created_at: "2024-05-01T09:00:00"
    total_baggages: 1
    nonfree_baggages: 0
    insurance: "no"
  - &lookup { call: get_reservation_details, args: { reservation_id: AB1 }, result: *trip }
  - &cancel { call: cancel_reservation, args: { reservation_id: AB1 }, result: *trip }
  - &booking
    user_id: u1
    cabin: economy
    passengers: [{ first_name: A }]
    flights: [{ flight_number: F1, date: "2024-05-20" }]
    payment_methods: [{ payment_id: credit_card_1 }]
    total_baggages: 3
    nonfree_baggages: 1
  - &move {
      reservation_id: AB1,
      cabin: economy,
      payment_id: credit_card_1,
      flights: [{ flight_number: F2, date: "2024-05-21" }],
    }

scenarios:
  - name: a booking keeps to the limits on passengers, payment and bags
    steps:
      - { call: book_reservation, args: *booking, refused: Look up the customer's profile }
      - *profile
      - { call: book_reservation, args: { <<: *booking, passengers: [a, b, c, d, e, f] }, refused: five passengers }
      - call: book_reservation
        args: { <<: *booking, payment_methods: [{ payment_id: credit_card_9 }] }
        refused: in the customer's profile
      - call: book_reservation
        args: { <<: *booking, payment_methods: [{ payment_id: certificate_1 }, { payment_id: certificate_2 }] }
        refused: up to one certificate
      - { call: book_reservation, args: { <<: *booking, nonfree_baggages: 0 }, refused: 1 of these bags }
      - { call: book_reservation, args: *booking, result: "Error: no seats", rejected: no seats }
      - { call: book_reservation, args: *booking, result: *trip }
      - { call: book_reservation, args: *booking, refused: already run }

  - name: new flights keep the route, and are not paid by certificate
    steps:
      - { call: update_reservation_flights, args: *move, refused: Look up the reservation }
      - *lookup
      - call: search_direct_flight
        result:
          [{ flight_number: F2, origin: BOS, destination: SEA }, { flight_number: F3, origin: BOS, destination: LAX }]
      - call: update_reservation_flights
        args: { <<: *move, flights: [{ flight_number: F3, date: "2024-05-21" }] }
        refused: keep the trip's origin
      - {
          call: update_reservation_flights,
          args: { <<: *move, payment_id: certificate_1 },
          refused: gift card or credit card,
        }
      - { call: update_reservation_flights, args: *move, result: *trip }

  - name: basic economy can change its cabin, and only then its flights
    steps:
      - { <<: *lookup, result: { <<: *trip, cabin: basic_economy } }
      - { call: update_reservation_flights, args: *move, refused: basic economy }
      - call: update_reservation_flights
        args: { <<: *move, flights: [{ flight_number: F1, date: "2024-05-20" }] }
        result: *trip
      - { call: update_reservation_flights, args: *move, result: *trip }

  - name: bags are only added, at the right price, and passengers only replaced
    steps:
      - *profile
      - *lookup
      - {
          call: update_reservation_baggages,
          args: { reservation_id: AB1, total_baggages: 0, nonfree_baggages: 0 },
          refused: not taken away,
        }
      - {
          call: update_reservation_baggages,
          args: { reservation_id: AB1, total_baggages: 3, nonfree_baggages: 0 },
          refused: more free bags,
        }
      - {
          call: update_reservation_baggages,
          args: { reservation_id: AB1, total_baggages: 3, nonfree_baggages: 2 },
          refused: which are free,
        }
      - {
          call: update_reservation_baggages,
          args: { reservation_id: AB1, total_baggages: 3, nonfree_baggages: 1 },
          result: *trip,
        }
      - { call: update_reservation_passengers, args: { reservation_id: AB1, passengers: [] }, refused: their number }
      - {
          call: update_reservation_passengers,
          args: { reservation_id: AB1, passengers: [{ first_name: B }] },
          result: *trip,
        }

  - name: a trip is cancelled only if it is unflown, and recent, insured or business
    steps:
      - { <<: *cancel, refused: Look up the reservation }
      - *lookup
      - { <<: *cancel, refused: Past 24 hours }
      - { <<: *lookup, result: { <<: *trip, cabin: business, flights: [{ date: "2024-05-14" }] } }
      - { <<: *cancel, refused: has been flown }
      - { <<: *lookup, result: { <<: *trip, created_at: "2024-05-14T16:00:00" } }
      - *cancel

  - name: compensation is for those who qualify, in the set amounts
    steps:
      - *lookup
      - { call: send_certificate, args: { amount: 100 }, refused: silver and gold }
      - *profile
      - { call: send_certificate, args: { amount: 50 }, refused: only once the reservation }
      - { call: update_reservation_flights, args: *move, result: *trip }
      - { call: send_certificate, args: { user_id: u1, amount: 50 } }

  - name: the conversation may pause, and ends with a handover
    steps:
      - forbids: [shell]
      - stop: What is your user id?
      - call: transfer_to_human_agents
    status: done
