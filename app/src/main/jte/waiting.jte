@import dev.hindsight.console.*
@param Frame frame
@param WaitingPage page
!{var task = page.task();}
@template.part.layout(frame = frame, title = "Working", body = @`
  <noscript><meta http-equiv="refresh" content="1"></noscript>
  <section class="card narrow">
    <h1>${task.isAction() ? "Applying" : "Working on it"}</h1>
    <progress aria-label="Progress"></progress>
    <p id="stage" role="status" data-task="${task.id()}">${task.stage()}… ${task.seconds()} s</p>
    <p class="dim">${task.isAction() ? "This goes on if you leave the page." : task.makesFile() ? "The browser saves the file when it is ready." : "Nothing is being changed. The page opens when it is ready."}</p>
    <form method="post" action="/tasks/${task.id()}/cancel" class="actions">
      <input type="hidden" name="csrf" value="${frame.csrf()}">
      <button>Cancel</button>
      @if(task.makesFile())<button id="back" type="button">Back</button>@endif
    </form>
  </section>
  @if(task.findings() instanceof SearchPage found)@template.part.found(frame, found)@endif
`)
