package dev.hindsight.console;

/** Offers the ways to select what to undo. One of its forms may be partly filled in. */
public record SelectPage(Controls window, Controls rewind) implements PageModel {
  static PageModel of(UndoForm form) {
    var controls = form.controls();
    return form.query().text("edit").equals("rewind")
        ? new SelectPage(controls.blank(), controls)
        : new SelectPage(controls, controls.blank());
  }

  @Override
  public String template() {
    return "select";
  }
}
