"""The workstation names do what the compute tools do, under the same rules."""


async def test_the_adapters_share_one_computer(agent, box):
    path = f"{(await box.target()).home}/d/f"
    assert (await agent.ok("box_computer_write_file", path=path, content="hi\n"))["bytes"] == 3
    assert (await agent.ok("box_computer_read_file", path=path))["content"] == "hi\n"
    result = await agent.ok("box_computer_exec", command="cat f", working_directory="d")
    assert (result["stdout"], result["exit_code"], result["status"]) == ("hi\n", 0, "completed")
    result = await agent.ok("box_computer_exec", command="echo why >&2; exit 2")
    assert (result["stderr"], result["exit_code"], result["status"]) == ("why\n", 2, "failed")


async def test_a_rule_follows_the_operation(agent, local, configure):
    for name, arguments in {
        "exec": {"command": "true"},
        "read_file": {"path": "f"},
        "write_file": {"path": "f", "content": ""},
    }.items():
        await configure(f"approval.compute_{name}", "deny")
        assert (await agent.error(f"box_computer_{name}", **arguments))["code"] == "permission_denied"
