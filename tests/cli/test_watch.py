"""`jumpseat watch`, as far as it goes without a terminal."""


def test_an_unknown_name_is_refused_with_the_nearest(cli):
    assert "Did you mean 'sandbox'?" in cli.run("watch", "sandbx", status=1).stderr
