"""Skills on disk."""


def write_skill(folder, name, body="Steps.", description="Ship a release to production."):
    (folder / name).mkdir(parents=True)
    (folder / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{body}")
    return folder / name
