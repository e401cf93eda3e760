package setting

// Range is an interval as mathematics writes it, such as "(0, 2)" or "[0, inf)". The empty one holds every number.
type Range string
