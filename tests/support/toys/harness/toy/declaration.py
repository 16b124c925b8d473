from pdx.domain.harnesses import Declaration, Files, Variables

DECLARATION = Declaration(
    kind="toy",
    program="toy-agent",
    install="make toy-agent",
    variables=Variables(for_children=("TOY_SESSION",)),
    files=Files(credentials=(".toy/login",)),
)
