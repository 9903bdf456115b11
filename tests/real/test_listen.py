"""A subscription's whole life, on each current SDK over each transport."""

from support.abi import Status
from support.board import complete, enable_reports
from support.deployments import against, over_both
from support.library import fails
from support.servers import BOARD, CURRENT, OLDER, board_text
from support.values import PROMPTS_CHANGED, RESOURCES_CHANGED, TOOLS_CHANGED, items, updated

every_sdk = against(*over_both(*CURRENT))


@every_sdk
def test_all_four_events_are_honored_and_cue_a_refetch(real):
    client = real.client()
    sub = client.listen(BOARD, tools=True, prompts=True, resources=True)
    assert sub.honored() == items(BOARD, tools=True, prompts=True, resources=True)

    complete(client, "design")
    assert sub.next() == updated(BOARD)
    assert client.read(BOARD).text == board_text("design")

    enable_reports(client)
    assert set(sub.take(3)) == {TOOLS_CHANGED, PROMPTS_CHANGED, RESOURCES_CHANGED}
    assert "sprint_report" in client.list_tools().names
    assert "retrospective" in client.list_prompts().names
    assert "report" in client.list_resources().names


@every_sdk
def test_many_subscriptions_get_their_own_events_and_close_one_by_one(real):
    client = real.client()
    boards = [client.listen(BOARD) for _ in range(20)]
    tools = client.listen(tools=True)
    assert len({sub.subscription_id for sub in [*boards, tools]}) == 21

    for sub in boards[:10]:
        sub.close()
    complete(client, "design")
    enable_reports(client)

    assert tools.next() == TOOLS_CHANGED
    for sub in boards[10:]:
        assert sub.next() == updated(BOARD)
        assert sub.poll() is None


@every_sdk
def test_a_graceful_end_is_closed_after_the_backlog(real):
    client = real.client()
    sub = client.listen(BOARD)

    complete(client, "design")
    client.call_tool("end_subscriptions", {})

    assert sub.next() == updated(BOARD)
    with fails(Status.CLOSED):
        sub.next()


@against(*over_both("rust", "python", "go"), "typescript http")  # over stdio, that SDK ends by exiting
def test_the_client_listens_again_after_a_graceful_end(real):
    client = real.client()
    ended = client.listen(BOARD)
    client.call_tool("end_subscriptions", {})
    with fails(Status.CLOSED):
        ended.next()

    sub = client.listen(BOARD)
    complete(client, "design")

    assert sub.next() == updated(BOARD)


@every_sdk
def test_a_killed_server_is_lost_and_the_client_listens_again(real):
    client = real.client()
    dropped = client.listen(BOARD)

    real.crash()
    with fails(Status.LOST) as error:
        dropped.next()
    assert error.retryable

    sub = client.listen(BOARD)
    complete(client, "ship")
    assert sub.next() == updated(BOARD)


@against(*over_both("rust"))
def test_a_burst_of_sub_resources_arrives_whole_and_in_order(real):
    client = real.client()
    sub = client.listen(BOARD)

    client.call_tool("touch", {"uri": BOARD, "count": 1000, "distinct": True})

    assert sub.take(1000) == [updated(f"{BOARD}/{index}") for index in range(1000)]


@against(*over_both(*OLDER, "everything"), "python-1.30 stateless", "typescript-1.32 stateless")
def test_an_older_server_is_unsupported_and_the_error_points_to_watch(real):
    with fails(Status.UNSUPPORTED, "mcp_watch") as error:
        real.client().listen(BOARD)
    assert not error.retryable
