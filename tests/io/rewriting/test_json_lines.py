from pathlib import Path


def test_only_the_lines_with_changes_are_written_anew(mend):
    lines = [
        '{"id":"s1","x":1.50,"n":3}',
        '{"id":"s2","x":2.5,"site":1700000000123456789}',
        '{"id":"s3","n":9}',
    ]
    Path("a.jsonl").write_text("\n".join(lines) + "\n")
    Path("b.csv").write_text("id,u\ns1,1\ns2,4\ns3,9\ns4,16\n")
    assert mend("a.jsonl", "b.csv", cells={("a", "s2", "n"): 7, ("a", "s4", "x"): 0.5}, drop="site") == []
    assert Path("out/a.jsonl").read_text().splitlines() == [
        lines[0],
        '{"id":"s2","x":2.5,"site":1700000000123456789,"n":7}',
        lines[2],
        '{"id":"s4","x":0.5,"n":null,"site":null}',
    ]
