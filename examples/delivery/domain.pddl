(define (domain delivery)
  (:types parcel place)
  (:predicates (van-at ?p - place) (at ?x - parcel ?p - place) (loaded ?x - parcel) (road ?a ?b - place))
  (:action drive
    :parameters (?a ?b - place)
    :precondition (and (van-at ?a) (or (road ?a ?b) (road ?b ?a)))
    :effect (and (van-at ?b) (not (van-at ?a))))
  (:action load
    :parameters (?x - parcel ?p - place)
    :precondition (and (van-at ?p) (at ?x ?p))
    :effect (and (loaded ?x) (not (at ?x ?p))))
  (:action unload
    :parameters (?x - parcel ?p - place)
    :precondition (and (van-at ?p) (loaded ?x))
    :effect (and (at ?x ?p) (not (loaded ?x)))))
