def test_a_run_is_also_known_by_its_id_without_the_workflow(run):
    whole = run("workflow run maintenance").out.strip()
    short = whole.removeprefix("maintenance/")
    assert short != whole
    assert (
        run(f"workflow status {short} --format jsonl").rows
        == run(f"workflow status {whole} --format jsonl").rows
    )
    assert run(f"workflow log {short}").out == run(f"workflow log {whole}").out != ""
    assert "there is no run" in run("workflow log 00000000").err
