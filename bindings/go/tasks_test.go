package mcplisten_test

import (
	"context"
	"testing"

	"mcplisten"
)

func TestATaskOutlivesItsClientAndIsTakenUpByItsID(t *testing.T) {
	url := startHTTP(t, "typescript-tasks").url.String()
	first, second := openHTTP(t, url, nil), openHTTP(t, url, nil)
	var baking mcplisten.Task
	_, err := first.CallTool(t.Context(), "bake", nil, mcplisten.WithTask(func(task mcplisten.Task) {
		if baking = task; task.Message == "in the oven" {
			first.Close()
		}
	}))
	failsWith(t, err, mcplisten.ErrCancelled)
	equal(t, baking.Status, "working")
	must(second.CallTool(t.Context(), "open_oven", nil))
	equal(t, text(must(second.WaitForTask(t.Context(), baking.ID))), "baked")
}

type userKey struct{}

func TestEachQuestionHasTheContextOfItsOwnCall(t *testing.T) {
	client := openMirror(t, &mcplisten.Options{Input: func(ctx context.Context, _ mcplisten.InputRequest) (any, error) {
		return object{"action": "accept", "content": object{"name": ctx.Value(userKey{})}}, nil
	}})
	for _, user := range []string{"Ada", "Grace", "Zoë"} {
		t.Run(user, func(t *testing.T) {
			t.Parallel()
			ctx := context.WithValue(t.Context(), userKey{}, user)
			equal(t, text(must(client.CallTool(ctx, "greet", nil))), "hello "+user)
		})
	}
}

func TestCancellingACallWithdrawsItsQuestionAndCancelsItsTask(t *testing.T) {
	call, cancel := context.WithCancel(t.Context())
	withdrawn := make(chan error, 1)
	input := func(ctx context.Context, _ mcplisten.InputRequest) (any, error) {
		cancel()
		<-ctx.Done()
		withdrawn <- ctx.Err()
		return nil, ctx.Err()
	}
	url := startHTTP(t, "typescript-tasks").url.String()
	var id string
	_, err := openHTTP(t, url, &mcplisten.Options{Input: input}).
		CallTool(call, "greet", nil, mcplisten.WithTask(func(task mcplisten.Task) { id = task.ID }))
	failsWith(t, err, context.Canceled)
	failsWith(t, <-withdrawn, context.Canceled)

	neverAnswer := func(ctx context.Context, _ mcplisten.InputRequest) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	other := openHTTP(t, url, &mcplisten.Options{Input: neverAnswer})
	failsWith(t, errorOf(other.WaitForTask(t.Context(), id)), mcplisten.ErrCancelled)
}
