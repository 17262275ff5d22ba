import pytest

from support.training_site import made_up, suggested
from tagloop.errors import InputError
from tagloop.questions import Question
from tagloop.registry.stored_rules import change_rules, read_rules
from tagloop.rules import Rules
from tagloop.rules.files import read_tag_file


def edit(site, change):
    return change_rules(site.store, site.name, change)


def test_cycles_are_refused_by_name():
    chain = Rules().add_synonym("a", "b").add_synonym("b", "c")
    with pytest.raises(InputError, match="cycle: c -> a -> b -> c"):
        chain.add_synonym(" C ", "a")
    with pytest.raises(InputError, match="cycle: x -> x"):
        chain.add_synonym("x", " x")
    assert chain.add_synonym("a", "d").canonical(["a", "b"]) == ("d", "c")


def test_a_long_chain_resolves():
    rules = Rules().add_synonyms({str(number): str(number + 1) for number in range(20_000)})
    assert rules.canonical(["0", "777"]) == ("20000",)


@pytest.mark.parametrize("undo", [Rules.unblock, Rules.undeclare, Rules.remove_synonym])
def test_undoing_a_rule_that_is_not_there_is_a_mistake(undo):
    with pytest.raises(InputError, match="'Bread' is not"):
        undo(Rules(), "Bread")


def test_a_block_needs_no_trainer_and_can_be_undone(trained, models):
    assert suggested(models.get(trained.name), "yeast dough")[0] == "bread"
    edit(trained, lambda rules: rules.block("Bread"))
    models.refresh(wait=True)
    assert "bread" not in suggested(models.get(trained.name), "yeast dough bread")
    edit(trained, lambda rules: rules.unblock("bread"))
    models.refresh(wait=True)
    assert suggested(models.get(trained.name), "yeast dough")[0] == "bread"


def test_a_block_holds_across_a_new_snapshot(trained, trainer, models):
    edit(trained, lambda rules: rules.block("bread"))
    old = models.get(trained.name)
    trained.confirm(made_up(10, seed=1))
    trainer.step()
    models.refresh(wait=True)
    assert models.get(trained.name) is not old
    assert "bread" not in suggested(models.get(trained.name), "yeast dough")


def test_synonyms_merge_what_was_learned_and_part_again(trained, trainer, models):
    apart = models.get(trained.name).model.tag_counts()
    chain = {"bread": "rice", "rice": "starch"}
    edit(trained, lambda rules: rules.add_synonyms(chain))
    (late,) = trained.confirm([Question("Sourdough", "", ("bread", "starch"))])
    trainer.step()
    models.refresh(wait=True)
    assert models.get(trained.name).model.tag_counts() == trained.tag_counts(chain)
    assert suggested(models.get(trained.name), "yeast dough")[0] == "starch"
    assert trained.problems() == []

    trained.change(late, deleted=True)
    edit(trained, lambda rules: rules.remove_synonym("bread", "rice"))
    trainer.step()
    models.refresh(wait=True)
    assert models.get(trained.name).model.tag_counts() == apart
    assert trained.problems() == []


def test_verify_fails_while_a_synonym_is_not_counted(trained, trainer):
    trainer.__exit__()
    edit(trained, lambda rules: rules.add_synonym("bread", "baking"))
    assert trained.problems() == [
        "no trainer has recounted since the synonyms or ignored tags changed"
    ]


@pytest.mark.parametrize("history", [0, 80])
def test_a_declared_tag_goes_to_a_question_that_names_it(site, trainer, models, history):
    site.confirm(made_up(history))
    edit(site, lambda rules: rules.declare("sous-vide"))
    trainer.step()
    assert "sous-vide" in suggested(models.get(site.name), "Is sous vide safe for salmon?")
    assert "sous-vide" not in suggested(models.get(site.name), "Is frying safe for salmon?")


def test_two_edits_at_once_are_both_kept(site):
    def racing(rules):
        if not rules.blocked:
            edit(site, lambda other: other.block("first"))
        return rules.block("second")

    edit(site, racing)
    assert read_rules(site.store, site.name).blocked == {"first", "second"}


def test_the_stack_exchange_files_load_and_unload(shared_data):
    names = [
        "stackoverflow-tags/Tags.csv",
        "stackoverflow-tags/TagSynonyms.csv",
        "dump-ai/Tags.xml",
    ]
    tags, synonyms, dump = (read_tag_file(shared_data / "formats" / name) for name in names)
    assert {".net", "c#", "javascript"} <= set(tags.declared)
    assert dump.declared[:2] == ["deep-network", "generalization"]
    own = Rules().block("spam")
    rules = synonyms.apply(tags.apply(own))
    assert rules.canonical(["c-sharp", "hg", "sbrm"]) == ("c#", "mercurial", "sbrm")
    assert "never approved" in str(synonyms.skipped)
    assert tags.undo(synonyms.undo(rules)) == own


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_tag_table_as_a_spreadsheet_saves_it(tmp_path, encoding, separator):
    lines = ["Our synonyms", "", "source tag name|TARGETTAGNAME", "JS|javascript", "|", "lone"]
    path = tmp_path / "synonyms.csv"
    path.write_bytes("\r\n".join(lines).replace("|", separator).encode(encoding))
    found = read_tag_file(path)
    assert found.synonyms == {"JS": "javascript"}
    assert "line 6" in str(found.skipped)


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "posts.csv").write_text("Title,Tags\nWhy?,bread\n")
    with pytest.raises(InputError, match="expected a table with TagName"):
        read_tag_file(tmp_path / "posts.csv")
