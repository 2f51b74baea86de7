"""Go templates, as launchers give them to `--format`."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.launcher.template import TemplateError, fill

LABELS = {"b": "2", "a.x": "1"}
DATA = {
    "Id": "0123456789abcdef",
    "State": {"Running": True, "Status": "running", "Health": {"Status": "healthy"}, "Pid": 7},
    "Config": {"Labels": LABELS, "Env": ["A=1", "B=é"], "Cmd": None},
    "IPAM": {"Config": [{"Subnet": "10.0.0.0/24"}]},
    "host": {"security": {"rootless": False}},
    "Label": LABELS.get,
}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("id {{.ID}} {{ .State.Running }}}", "id 0123456789abcdef true}"),
        ("{{.Host.Security.Rootless}}", "false"),
        ("<{{.No.Such}}{{.Config.Cmd}}{{len .No}}>", "<0>"),
        ("{{.Config.Env}} {{.Config.Labels}}", "[A=1 B=é] map[a.x:1 b:2]"),
        ("{{if .State.Health}}{{.State.Health.Status}}{{else}}none{{end}}", "healthy"),
        ("{{if .No}}a{{else if eq .State.Pid 1 7}}b{{else}}c{{end}}", "b"),
        ("{{with .State}}{{.Pid}}{{$.State.Pid}}{{end}}{{with .No}}a{{else}}b{{end}}", "77b"),
        ("{{range .IPAM.Config}}{{.Subnet}}{{end}}{{range .No}}a{{else}}!{{end}}", "10.0.0.0/24!"),
        ("{{range $k, $v := .Config.Labels}}{{$k}}={{$v}};{{end}}", "a.x=1;b=2;"),
        ("{{range $v := .Config.Env}}{{println $v}}{{end}}", "A=1\nB=é\n"),
        ("{{$n := 0}}{{range $i, $_ := .Config.Env}}{{$n = $i}}{{end}}{{$n}}", "1"),
        ("{{$n := 0}}{{if true}}{{$n := 1}}{{end}}{{$n}}", "0"),
        ("{{(index .IPAM.Config 0).Subnet}}", "10.0.0.0/24"),
        ('{{index .Config.Labels "a.x"}}{{index .Config.Labels "B"}}{{.Label `b`}}', "12"),
        ('{{eq (index .Config.Labels "no") ""}} {{ne 1 2}} {{not .No}}', "true true true"),
        ("{{lt 1 2}} {{le 2 2}} {{gt -1 2}} {{ge 1.5 2}}", "true true false false"),
        ('{{or .No "x"}} {{and 0 (index .Config.Env 9)}} {{1 | and 2}}', "x 0 1"),
        ("a \n{{- /* }} */ -}} b {{- 3 -}} c {{-3}}", "ab3c -3"),
        ('{{"}}\\t\\"é€"}}{{`\\t`}}', '}}\t"é€\\t'),
        ("{{json .Config.Env}} {{.No | json}}", '["A=1","B=é"] null'),
        ('{{join .Config.Env ","}} {{index (split "a:b" ":") 1}}', "A=1,B=é b"),
        ('{{.State.Status | upper | lower | title}} {{print 1 2 "a" 3}}', "Running 1 2a3"),
        ("{{truncate .Id 4}} {{slice .Id 1 3}} {{slice .Config.Env 1}}", "0123 12 [B=é]"),
        (
            '{{printf "%.3s|%-3d|%q|%v|%.1f%%|%s" .Id 7 "a" true 2}}',
            '012|7  |"a"|true|2.0%|%!s(MISSING)',
        ),
    ],
)
def test_a_template_is_filled_as_go_would(template, text):
    assert fill(template, DATA) == text


def test_functions_in_the_data_are_not_printed():
    assert fill("{{json .}} {{.}}", {"A": 1, "Label": len}) == '{"A":1} map[A:1]'


@pytest.mark.parametrize(
    ("template", "complaint"),
    [
        ("{{.Id", "unclosed action"),
        ("{{}}", "either a command or a comment"),
        ("{{if .Id}}", "if has no end"),
        ("{{end}}", "unexpected {{end}}"),
        ("{{(.Id}}", "unclosed left"),
        ("{{nope .Id}}", 'function "nope" not defined'),
        ("{{$x}}", "undefined variable"),
        ("{{.Id 1}}", "not a function"),
        ("{{index .Config.Env 2}}", "index out of range"),
        ("{{range .Id}}{{end}}", "cannot iterate"),
        ("{{" + "(" * 999 + "}}", "nested deeper"),
        ("{{if 1}}" * 999, "nested deeper"),
        ("{{range $.Config.Env}}" * 30 + "{{end}}" * 30, "steps"),
        ("{{$x := .Id}}" + "{{$x = print $x $x}}" * 40, "output is longer"),
        ("{{range $.Config.Env}}" * 12 + "x" * 999 + "{{end}}" * 12, "output is longer"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_template_is_refused(template, complaint):
    with pytest.raises(TemplateError, match=complaint):
        fill(template, DATA)


WORDS = """. $ $x := = , | ( ) ).Id .Id .Config.Env .Label 1 -1 0x "%d" nil if else end range with
    and index slice join split printf lt len truncate json }}{{""".split()  # noqa: SIM905


@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS), max_size=6))
def test_any_template_gives_text_or_a_template_error(words):
    with suppress(TemplateError):
        assert isinstance(fill("{{" + " ".join(words) + "}}", DATA), str)
