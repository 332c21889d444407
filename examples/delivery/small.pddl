(define (problem small) (:domain delivery)
  (:objects book lamp - parcel  depot north south - place)
  (:init (van-at depot) (at book depot) (at lamp north) (road depot north) (road depot south))
  (:goal (and (at book north) (at lamp south))))
