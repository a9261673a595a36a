module ccmctl/tests/bench/fleet

go 1.24
