import json

import bandwright as bw


def save(actions):
    policy = bw.recipes.squarecb(actions=actions, seed=1)
    rows = [{"[red]hint\x1b": f"h{i % 2}", "noise": i % 7} for i in range(400)]
    bw.simulate(policy, rows, actions[:2] * 200)
    policy.save("p.bw")


def test_it_prints_the_assembly_actions_and_columns_as_plain_text(run):
    save(["x", "y", *range(23)])
    status, out, remarks = run("inspect", "p.bw")
    assert (status, remarks) == (0, [])
    assert out.startswith("Policy(Regression(Linear()), InverseGap())\n400 decisions made, 400")
    assert "5 more; --json lists every action." in out
    assert out.index("[red]hint\\x1b") < out.index("noise")


def test_json_is_the_python_result(run):
    save(["x", "y"])
    wanted = json.loads(json.dumps(bw.inspect("p.bw").to_json()))
    assert json.loads(run("inspect", "p.bw", "--json").out) == wanted


def test_a_file_that_is_no_policy_is_refused_in_one_line(run):
    assert run("inspect", "gone.bw") == (1, "", ["Error: gone.bw: there is no such file."])
    assert "not a saved policy" in run("inspect", "data.csv").remarks[0]
