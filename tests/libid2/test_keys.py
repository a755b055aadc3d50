import base64
import codecs
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ibi_tools import libid2
from ibi_tools.errors import InputError
from ibi_tools.libid2._keys import shown

SAVED = [
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r").encode(),
    lambda text: text.rstrip().encode(),
    lambda text: (text + " \n\n").encode(),
    lambda text: text.encode("utf-8-sig"),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
]


@pytest.mark.parametrize("identity", ["zoë\n\0", "zoë\0", "zoë\r\n\0"])
def test_files_saved_again_give_the_same_key(issue, identity):
    files = issue("twn", identity.encode())
    texts = {path: path.read_text("utf-8") for path in (files.public, files.key, files.id)}
    for save in SAVED:
        for path, text in texts.items():
            path.write_bytes(save(text))
        public = libid2.load_public_key(files.public, "twn")
        assert libid2.load_user_key(files.key, public, files.id).identity == identity.encode()


def test_an_exact_identity_is_never_adjusted(issue):
    files = issue("sch")
    with pytest.raises(InputError, match="another identity"):
        libid2.load_user_key(files.key, files.master, b"alice\0")


def test_every_field_of_a_user_key_is_checked(issue, scheme):
    files, other = issue(scheme), issue(scheme, seed=1)
    for at in range(0, len(files.usk), 32):
        mixed = files.usk[:at] + other.usk[at : at + 32] + files.usk[at + 32 :]
        files.key.write_bytes(base64.encodebytes(mixed))
        with pytest.raises(InputError, match="damaged, or from another master key"):
            libid2.load_user_key(files.key, files.master, files.id)


def test_every_point_of_a_public_key_is_checked(issue, scheme):
    files = issue(scheme)
    for at in range(0, len(files.mpk), 32):
        high_bit = files.mpk[at : at + 31] + bytes([files.mpk[at + 31] | 0x80])
        for point in (bytes(32), b"\1" + bytes(31), high_bit):
            files.public.write_bytes(
                base64.encodebytes(files.mpk[:at] + point + files.mpk[at + 32 :])
            )
            with pytest.raises(InputError, match="neutral or not canonical"):
                libid2.load_public_key(files.public, scheme)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "holds 0 bytes"),
        (b"key: AAAA", "not base64"),
        (b"A" * 4097, "too large"),
        (base64.encodebytes(bytes(64)), "master secret key"),
    ],
    ids=range(4),
)
def test_a_wrong_file_is_named_for_what_it_is(tmp_path, content, cause):
    (tmp_path / "public").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        libid2.load_public_key(tmp_path / "public", "sch")


def test_a_mangled_key_file_is_refused_or_gives_the_same_key(issue, scheme, count):
    files, rng = issue(scheme), random.Random(scheme)
    for path in (files.public, files.key, files.id):
        clean, refused = path.read_bytes(), 0
        for _ in range(count(15, 1000)):
            at, alphabet = rng.randrange(len(clean)), rng.choice([range(256), b"AZaz09+/= \n"])
            noise = bytes(rng.choices(alphabet, k=rng.randrange(3)))
            path.write_bytes(clean[:at] + noise + clean[at + rng.choice([0, 1, 1, 2, 300]) :])
            try:
                public = libid2.load_public_key(files.public, scheme)
                key = libid2.load_user_key(files.key, public, files.id)
            except InputError as error:
                refused += 1
                assert base64.b64encode(files.usk[:9]).decode() not in str(error)
            else:
                assert (key.identity, key._secrets) == (files.user.identity, files.user._secrets)
                assert public.points == files.master.points
        assert refused
        path.write_bytes(clean)


@given(st.binary() | st.text("\"\\'x0n\n\x1b\x85\u202eé").map(str.encode))
def test_a_shown_identity_is_printable_and_stands_for_one_identity(identity):
    text = shown(identity)
    assert text.isprintable()
    assert codecs.escape_decode(text.encode())[0] == identity
