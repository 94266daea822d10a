"""amrmproxyctl policy convert: Hadoop's forms of a policy, as people save them."""

import json

import pytest

from rig.ctl import ctl

POLICY = {"policy": "locality-multicast", "weights": {"east": 0.7, "west": 0.3}, "alpha": 1}
QUOTED = """{"routerPolicyWeights": {"entry": {"key": {"id": "east"}, "value": "1.0"}},
"amrmPolicyWeights": {"entry": [{"key": {"id": "east"}, "value": "0.7"},
{"key": {"id": "west"}, "value": "0.3"}]},
"headroomAlpha": "1.0"}
"""
PLAIN = """{"routerPolicyWeights": {"east": 1.0},
"amrmPolicyWeights": {"east": 0.7,
"west": 0.3},
"headroomAlpha": 1}
"""
XML = """<federationWeights><weight><queue><name>root.a</name><routerPolicyWeights/>
<amrmPolicyWeights><subClusterIdInfo><id>east</id><weight>0.7</weight></subClusterIdInfo>
<subClusterIdInfo><weight> 0.3 </weight><id>west</id></subClusterIdInfo></amrmPolicyWeights>
<headroomAlpha>1</headroomAlpha></queue></weight></federationWeights>
"""
LINE = "root.a;east:1;east:0.7,west:0.3;1\n"
OURS = """{"queues": {"root.a": {"policy": "locality-multicast",
"weights": {"east": 0.7,
"west": 0.3},
"alpha": 1}}}
"""
FORMS = {"quoted": QUOTED, "plain": PLAIN, "xml": XML, "line": "\n\n" + LINE, "ours": OURS}
each_form = pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)


def convert(text, *flags):
    return ctl("policy", "convert", "-", *flags, text=text).json()["queues"]


def refusal(text):
    output = ctl("policy", "convert", "-", text=text, status=1)
    assert not output.out
    return output.err


@each_form
def test_every_form_gives_the_same_policy(text):
    assert convert(text, "--queue", "root.a") == {"root.a": POLICY}
    assert convert("\ufeff\n" + text.replace("\n", "\r\n\r\n"), "--queue=root.a") == {
        "root.a": POLICY
    }


@pytest.mark.parametrize(
    "text",
    [
        "queue;router weights;amrm weights;alpha\n" + LINE + ";;;\n",
        "Alpha;AMRM;Router;Queue;Owner\n1;east:0.7,west:0.3;east:1;root.a;ops",
        "Weights for 2025\n# a comment\n" + LINE.replace("\n", "; # why\n"),
        "root.a\teast:1\teast:0.7, west:0.3\t1.0",
        'root.a,east:1,"east:0.7,west:0.3",1',
        '"root.a" ; "" ; "east = 0.7,west:0.3" ; "1"',
        "Root.a\u00a0;east:1;\u00a0east\u00a0:0.7\u00a0,west:0.3;1,0",
        "\u200broot. a;east:1;east:0.7,west:0.3;1",
        "<!DOCTYPE federationWeights>" + XML.replace("root.a", "root.a&#160;"),
        OURS.replace('"root.a": ', '"root.a\u00a0":\u00a0'),
        f"'{LINE.strip()}'",
        f'"{LINE.strip()}"',
        "<?xml version='1.0'?><!-- c -->" + XML.replace("headroomAlpha", "HEADROOMALPHA"),
        OURS.replace("policy", "Policy").replace("locality", "LOCALITY") + "// the end",
    ],
)
def test_a_file_reads_the_same_however_it_was_typed(text):
    assert convert(text) == {"root.a": POLICY}


def test_a_tiers_hosts_may_be_pasted_from_a_node_listing():
    tier = {"name": "fixed", "hosts": ["h1:45454", "vm-*\u00a0", "fd00::1"]}
    output = ctl("policy", "convert", "-", text=json.dumps({"tiers": [tier], "queues": {}}))
    assert output.json()["tiers"][0]["hosts"] == ["h1", "vm-*", "fd00::1"]


def test_an_alpha_may_have_a_decimal_comma():
    for text in (LINE.replace(";1\n", ";0,5"), XML.replace(">1<", ">0,5<")):
        assert convert(text) == {"root.a": POLICY | {"alpha": 0.5}}


def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path):
    text = '<?xml version="1.0" encoding="GBK"?>' + XML.replace("root.a", "root.\u961f")
    (tmp_path / "w.xml").write_text(text, encoding="gbk")
    assert ctl("policy", "convert", tmp_path / "w.xml").json()["queues"] == {"root.\u961f": POLICY}


def test_a_policy_that_names_no_queue_is_for_all():
    for text in (QUOTED.lower(), PLAIN, json.dumps(POLICY)):
        assert convert(text) == {"*": POLICY}


def test_a_lone_entry_needs_no_array_and_a_missing_alpha_is_zero():
    text = '{"amrmPolicyWeights": {"entry": {"key": {"id": "a"}, "value": "2"}}}'
    assert convert(text) == {"*": POLICY | {"weights": {"a": 2}, "alpha": 0}}


@each_form
def test_a_bad_weight_is_refused_by_its_line(text):
    assert 'input:3: the weight of "west" is negative' in refusal(text.replace("0.3", "-0.3"))
    assert "NaN" in refusal(text.replace("0.3", "NaN"))
    assert "input:3: duplicate weight" in refusal(text.replace("west", "EAST"))
    assert "all weights are zero" in refusal(text.replace("0.3", "0").replace("0.7", "0"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (f'{{"amrmPolicyWeights": {empty}}}', "missing or empty")
            for empty in ("null", "{}", '{"entry": []}', '{"entry": null}')
        ),
        (PLAIN.replace(": 1}", ": 1.5}"), ':4: alpha is "1.5"'),
        (XML.replace(">1<", ">-1<"), ':4: alpha is "-1"'),
        (LINE.replace(";1\n", ";2"), ':1: alpha is "2"'),
        (PLAIN.replace("Alpha", "Alfa"), ':4: unknown key "headroomAlfa"'),
        (XML.replace("Alpha", "Alfa"), ":4: unknown element <headroomAlfa>"),
        (OURS.replace("alpha", "alfa"), ':4: unknown key "alfa"'),
        (XML.replace("<id>west</id>", ""), ":3: <subClusterIdInfo> has no <id>"),
        (XML[:-10], ":4: bad XML"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + XML, ":1: bad XML: a DOCTYPE may declare no entity"),
        (LINE + "root.b;east:1;1", ":2: has 3 fields"),
        (LINE + LINE.removeprefix("root."), ':2: queue "a" has a policy already'),
        ("root.b;;;\n" + LINE, ":1: has 1 field"),
        ("b;east:one;east:half;none\n" + LINE, ":1: router weights"),
        (LINE.replace("root.a", "root..a"), ':1: queue "root..a" has an empty part'),
        (LINE.replace("root.a", "root.a\u00a0b"), "holds a no-break space"),
        (LINE.replace("0.7", "0,7"), "decimal point"),
        ("", "holds no policy"),
        pytest.param(" " * (5 << 20), "larger than the limit", id="huge"),
    ],
)
def test_a_fault_is_refused_with_its_cause(text, cause):
    assert cause in refusal(text)


def test_a_key_of_a_later_hadoop_is_reported_and_passed_over():
    text = PLAIN.replace("{", '{"next": 1, "amrmpolicyWeights": {}, ', 1)
    output = ctl("policy", "convert", "-", text=text)
    assert output.json() == {"queues": {"*": POLICY}}
    assert 'unknown key "next"' in output.err
