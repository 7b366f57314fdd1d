package eval

import "testing"

func TestWilsonInterval(t *testing.T) {
	for _, want := range []Rate{
		{0, 0, [2]float64{0, 1}}, {0, 20, [2]float64{0, 0.1611}}, {1, 29, [2]float64{0.0061, 0.1718}},
		{81, 263, [2]float64{0.2553, 0.3662}}, {10, 10, [2]float64{0.7225, 1}},
	} {
		if got := newRate(want.Count, want.Of); got != want {
			t.Errorf("%d of %d gives %v, want %v", want.Count, want.Of, got.Interval, want.Interval)
		}
	}
}

func TestSignTest(t *testing.T) {
	for split, want := range map[[2]int]float64{{0, 0}: 1, {3, 3}: 1, {0, 5}: 0.0625, {8, 2}: 0.1094, {2000, 2000}: 1} {
		if got := signTest(split[0], split[1]); got != want {
			t.Errorf("%v gives %v, want %v", split, got, want)
		}
	}
}
