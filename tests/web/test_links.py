import pytest

from trueup.web.links import forge_of


@pytest.mark.parametrize(
    ("location", "link"),
    [
        ("https://github.com/acme/data.git", "https://github.com/acme/data/blob/abc/a%23.yaml#L7"),
        ("git@github.com:acme/data.git//x/y", "https://github.com/acme/data/blob/abc/x/y/a%23.yaml#L7"),
        ("ssh://git@gitlab.example.com:22/a/b/c", "https://gitlab.example.com/a/b/c/-/blob/abc/a%23.yaml#L7"),
        ("http://gitea:3000/a/b.git/", "http://gitea:3000/a/b/src/commit/abc/a%23.yaml#L7"),
        ("https://bitbucket.org/a/b//x", "https://bitbucket.org/a/b/src/abc/x/a%23.yaml#lines-7"),
        (
            "git@ssh.dev.azure.com:v3/a/b/c",
            "https://dev.azure.com/a/b/_git/c?path=/a%23.yaml&version=GCabc&line=7&lineEnd=7",
        ),
        ("/srv/repo", None),
        ("file:///srv/repo", None),
        ("work:acme/data.git", None),
        ("git@git.example.com:/srv/repo.git", None),
        ("javascript://example.com/%0aalert(1)", None),
        ("https://user:secret@example.com/a/b", None),
    ],
)
def test_a_file_links_only_to_the_web_host_of_its_source(location, link):
    assert forge_of(location, "abc").file("a#.yaml", 7) == link
