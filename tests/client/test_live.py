"""A viewer's side of the control socket."""

from jumpseat.client.live import LiveSource
from jumpseat.daemon.wiring import serving
from support.waiting import eventually


async def test_a_viewer_waits_for_a_stopped_daemon_and_reconnects(paths):
    viewer = LiveSource(paths)
    async with serving(paths):
        await viewer.open()
        first = viewer.state.session
    await eventually(lambda: "daemon" in viewer.state.problems)
    assert not paths.control_socket.exists()
    async with serving(paths) as hub:
        await eventually(lambda: viewer.state.session == hub.state.session != first)
        assert not viewer.state.problems
        await viewer.close()
