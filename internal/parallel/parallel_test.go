package parallel

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestMapKeepsTheOrder(t *testing.T) {
	for workers := range 5 {
		got, err := Map(t.Context(), workers, []int{3, 1, 2}, func(_ context.Context, n int) (int, error) { return n * n, nil })
		if err != nil || !slices.Equal(got, []int{9, 1, 4}) {
			t.Errorf("%d workers: %v, %v", workers, got, err)
		}
	}
}

func TestAFailureEndsTheOthers(t *testing.T) {
	failure := errors.New("failed")
	err := Each(t.Context(), 2, []string{"wait", "fail", "never"}, func(ctx context.Context, task string) error {
		switch task {
		case "fail":
			return failure
		case "never":
			t.Error("a task started after the failure")
		}
		<-ctx.Done()
		return nil
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}

func TestAPanicIsAnError(t *testing.T) {
	if For(t.Context(), 2, 2, func(int, int) error { panic("broken") }) == nil {
		t.Error("no error")
	}
}
