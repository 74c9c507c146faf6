"""Skills are found in their folders, and read only from there."""

import pytest

from support.skills import write_skill


async def test_a_skill_is_found_paged_and_keeps_to_its_folder(hub, agent, home):
    folder, text = write_skill(home / "skills", "deploy"), "é测" * 20_000
    (folder / "notes.md").write_text(text)
    (home / "secret").write_text("x")
    (folder / "link").symlink_to(home / "secret")
    assert (await agent.ok("toolbox", search="shipping releases"))["matches"][0]["name"] == "deploy"
    assert "notes.md" in (await agent.ok("toolbox", open="deploy"))["resources"]
    read, page = "", {"next_offset": 0}
    while "next_offset" in page:
        page = await agent.ok("toolbox", open="deploy", resource="notes.md", offset=page["next_offset"])
        read += page["content"]
    assert read == text
    for outside in ("../../secret", str(home / "secret"), "link"):
        await agent.error("toolbox", open="deploy", resource=outside)
    first = await agent.ok("toolbox", search="file", limit=2)
    second = await agent.ok("toolbox", search="file", limit=2, cursor=first["next_cursor"])
    assert (
        first["matches"] + second["matches"] == (await agent.ok("toolbox", search="file", limit=4))["matches"]
    )


@pytest.mark.parametrize(
    ("encoding", "is_read"), [("utf-8", True), ("utf-8-sig", True), ("latin-1", False), ("utf-16", False)]
)
async def test_a_skill_is_read_alike_when_installed_and_when_found(local, hub, home, encoding, is_read):
    for folder in (home / "work/given", home / "skills/found"):
        folder.mkdir(parents=True)
        (folder / "SKILL.md").write_text("---\rdescription: Très utile.\r---\r", encoding=encoding)
    result = await hub.pipeline.call(hub.actors.person, "install_skill", {"path": str(home / "work/given")})
    skills = hub.skills
    await skills.look()
    if is_read:
        assert result.structured["description"] == "Très utile."
        assert [skill.description for skill in skills.found.values()] == ["Très utile."] * 2
    else:
        assert result.is_error and result.structured["message"] in skills.problems[0]
        assert not skills.found and not (home / "skills/given").exists()
