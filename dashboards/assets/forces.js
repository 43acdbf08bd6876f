// Cytoscape remembers where its box was, so once a notice has shifted the page a tap would hit another word.
addEventListener("pointerdown", ({ target }) => target.closest?.("#keywords")?._cyreg?.cy.resize(), true);
